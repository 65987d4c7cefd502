"""Published wording: fetching it, reading the copies that users bring, and proving that it fits the key."""
