"""The pages, one subject a module. They translate, call a service or selector, and present."""
