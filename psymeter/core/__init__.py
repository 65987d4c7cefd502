"""What every layer shares: errors, scores, report blocks and the registry of plug-ins."""
