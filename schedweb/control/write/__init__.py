"""The one locked, audited way to change a cluster."""
