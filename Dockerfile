# One image for the hub and the member agent.
ARG BASE=python:3.13-slim
FROM $BASE AS build
RUN pip install --no-cache-dir 'uv>=0.13,<0.14'
ENV UV_PROJECT_ENVIRONMENT=/opt/fleet UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY README.md LICENSE ./
COPY apis/crds apis/crds
COPY hub-manifests hub-manifests
COPY member-manifests member-manifests
COPY docs/examples/demo docs/examples/demo
COPY fleet fleet
RUN uv sync --frozen --no-dev --no-editable

FROM $BASE
COPY --from=build /opt/fleet /opt/fleet
ENV PATH=/opt/fleet/bin:$PATH PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 HOME=/tmp
# A number, or the kubelet cannot check runAsNonRoot. OpenShift replaces it, so nothing may depend on it.
USER 65532:65532
ENTRYPOINT ["fleetctl"]
