"""Replies whose worth is known, on which judges and simulators are tried before their scores are believed."""
