"""The `schedweb` command. `main` lists the subcommands; `*_options` and `*_output` are shared."""
