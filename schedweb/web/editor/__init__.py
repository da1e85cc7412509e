"""The upload form, and the editor that JavaScript makes of it."""
