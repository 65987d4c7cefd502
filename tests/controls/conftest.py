from dialogue.conftest import hold

__all__ = ["hold"]
