ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS build
RUN pip install --no-cache-dir uv
ENV UV_PROJECT_ENVIRONMENT=/opt/schedweb UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy
WORKDIR /src
# The dependencies first, so that a change to the code does not install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY README.md ./
COPY schedweb schedweb
COPY templates templates
COPY static static
COPY examples examples
RUN uv sync --locked --no-dev --no-editable
# An install that cannot read a job file fails here, and not at the first upload.
RUN /opt/schedweb/bin/schedweb parse examples/api.nomad.hcl

FROM ${PYTHON_IMAGE}
RUN useradd --uid 10001 --user-group --create-home --home-dir /data schedweb
COPY --from=build /opt/schedweb /opt/schedweb
ENV PATH=/opt/schedweb/bin:$PATH SCHEDWEB_HOME=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["schedweb", "serve", "--bind", "0.0.0.0:8000"]
