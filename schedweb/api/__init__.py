"""The REST API in `routes`, Nomad's API in `nomad`, and what they share."""
