"""One small interface to language models, with litellm, in-process and cluster back ends."""
