"""The job file: HCL or JSON in, Job out."""
