"""How far judges can be relied on."""
