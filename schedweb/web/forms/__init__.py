"""Forms. They check the shape of what was typed; the services check its sense."""
