"""The HCL language."""
