"""HCL or JSON to sections, with no defaults and no validation."""
