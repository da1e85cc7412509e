"""Forms. They check the format of the input, and the services check it against the cluster."""
