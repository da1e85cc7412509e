"""Django's settings. Everything that an operator may change comes from the environment."""

import math
from datetime import timedelta
from pathlib import Path

import django_stubs_ext
from csp.constants import NONCE, NONE, SELF

from schedweb.site import environment, logs

django_stubs_ext.monkeypatch()  # lets classes such as ModelAdmin take type arguments

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries templates/, static/ and examples/ in the package; a checkout has them beside it.
ASSETS_DIR = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
EXAMPLES_DIR = ASSETS_DIR / "examples"
HOME_DIR = environment.home()

SECRET_KEY = environment.secret_key(HOME_DIR)
DEBUG = environment.flag("SCHEDWEB_DEBUG")

# Scheduling

EVALUATION_SECONDS = environment.number("SCHEDWEB_EVALUATION_SECONDS", 20)
LEASE_SECONDS = environment.number("SCHEDWEB_LEASE_SECONDS", 10)
PLAN_SECONDS = environment.number("SCHEDWEB_PLAN_SECONDS", 20)
ADVICE_SECONDS = environment.number("SCHEDWEB_ADVICE_SECONDS", 30)
PLANNING_BUDGET_SECONDS = environment.number("SCHEDWEB_PLANNING_BUDGET_SECONDS", 300)
QUESTION_PROCESSES = math.ceil(environment.number("SCHEDWEB_QUESTION_PROCESSES", 3))
QUESTION_MB = environment.number("SCHEDWEB_QUESTION_MB", 2048)
CACHE_MB = environment.number("SCHEDWEB_CACHE_MB", 1024)
AUDIT_DAYS = environment.number("SCHEDWEB_AUDIT_DAYS", 365)

DATABASES = {"default": environment.database(HOME_DIR, longest_lock=EVALUATION_SECONDS + 5)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = environment.redis_url()

# The application

INSTALLED_APPS = [
    "schedweb.control",
    "schedweb.site.admin.Config",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "csp",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "schedweb.site.guard.answer_probes",
    "django.middleware.security.SecurityMiddleware",
    "schedweb.site.guard.skip_browser_middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "schedweb.site.guard.guard_pages",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "schedweb.site.urls"
WSGI_APPLICATION = "schedweb.site.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                f"schedweb.web.templating.{name}"
                for name in ("cells", "filters", "forms", "graphics", "links", "origins")
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True  # so that nobody has to run collectstatic
TIME_ZONE = "UTC"
USE_I18N = False

DATA_UPLOAD_MAX_MEMORY_SIZE = int(environment.number("SCHEDWEB_MAX_BODY_MB", 128) * 2**20)

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "schedweb.api.authentication.BearerAuthentication",
        "schedweb.api.authentication.BrowserAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["schedweb.api.wire.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["schedweb.api.wire.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "schedweb.api.wire.Negotiation",
    "DEFAULT_PAGINATION_CLASS": "schedweb.api.paging.Paging",
    "EXCEPTION_HANDLER": "schedweb.api.errors.handle_exception",
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_SCHEMA_CLASS": "schedweb.api.openapi.Operations",
    "NUM_PROXIES": 0,  # the server has already put the client's address in REMOTE_ADDR
}
SPECTACULAR_SETTINGS = {
    "TITLE": "schedweb",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_PATCH": False,
    "POSTPROCESSING_HOOKS": [],  # keeps enums inline
    "COMPONENT_SPLIT_REQUEST": True,  # so that uploads are described as files
    # A session would get a box of its own in the reference, and no page can set that cookie.
    "AUTHENTICATION_WHITELIST": ["schedweb.api.authentication.BearerAuthentication"],
    "DESCRIPTION": "Times are seconds since 1970. Cpu is in MHz; memory and disk are in MB.",
}

# Signing in

AUTH_USER_MODEL = "control.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
CSRF_FAILURE_VIEW = "schedweb.web.views.errors.csrf_failure"
LOGIN_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL
AXES_ENABLE_ADMIN = False  # its pages would show what was posted
AXES_HANDLER = "schedweb.control.throttle.Handler"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_CALLABLE = "schedweb.web.views.accounts.locked_out"
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_SENSITIVE_PARAMETERS = ["current", "new", "again"]  # or a failure would store them
AXES_VERBOSE = False

OIDC_ISSUER = environment.issuer("SCHEDWEB_OIDC_ISSUER")
OIDC_CLIENT_ID = environment.text("SCHEDWEB_OIDC_CLIENT_ID")
OIDC_CLIENT_SECRET = environment.text("SCHEDWEB_OIDC_CLIENT_SECRET")
OIDC_GROUPS_CLAIM = environment.text("SCHEDWEB_OIDC_GROUPS_CLAIM") or "groups"
OIDC_SCOPES = f"openid profile email {environment.text('SCHEDWEB_OIDC_SCOPES')}".strip()
OIDC_ROLES: dict[str, list[str]] = {}
if environment.text("SCHEDWEB_OIDC_ROLES") or OIDC_ISSUER or OIDC_CLIENT_ID:
    environment.required("SCHEDWEB_OIDC_ISSUER", "single sign-on needs the provider's address")
    environment.required("SCHEDWEB_OIDC_CLIENT_ID", "single sign-on needs the id that it gave")
    OIDC_ROLES = environment.roles_by_group("SCHEDWEB_OIDC_ROLES")

# Hosts, TLS and reverse proxies

_public = environment.public_url()
PUBLIC_URL = f"{_public.scheme}://{_public.netloc}" if _public else ""
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.hosts("SCHEDWEB_ALLOWED_HOSTS")]
if _public and _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

TRUSTED_PROXY = environment.proxy("SCHEDWEB_TRUSTED_PROXY")
if PUBLIC_URL.startswith("https:"):
    if not TRUSTED_PROXY:
        raise environment.BadSetting(
            "SCHEDWEB_URL",
            "with https, set SCHEDWEB_TRUSTED_PROXY to the address of the proxy that ends TLS",
        )
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")  # our own port speaks no TLS
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "script-src": [SELF],
        "style-src": [SELF, NONCE],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# Logs

_level = environment.choice("SCHEDWEB_LOG_LEVEL", "warning", "error", "info", "debug").upper()
_format = environment.choice("SCHEDWEB_LOG_FORMAT", "text", "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "schedweb.site.logs.TextFormatter"},
        "json": {"()": "schedweb.site.logs.JsonFormatter"},
    },
    "handlers": {
        "stderr": {
            "class": "logging.StreamHandler",
            "formatter": _format,
            "filters": [logs.hide_sign_in_links],
        }
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "schedweb": {"level": _level},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # 4xx responses are not logged
        "django.security.DisallowedHost": {"filters": [logs.name_our_setting]},
        "aiohttp.server": {"filters": [logs.is_our_fault]},
    },
}

environment.refuse_misspellings()
