from django.apps import AppConfig


class ControlConfig(AppConfig):
    name = "schedweb.control"
    verbose_name = "Scheduler"
