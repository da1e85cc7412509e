"""The HTML pages: views, the job editor, the what-if composer, tables and template tags."""
