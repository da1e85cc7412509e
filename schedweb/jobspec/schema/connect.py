"""Consul service mesh blocks: sidecar proxies and gateways."""

from schedweb.jobspec.schema.fields import (
    SECOND,
    UINT16,
    UINT32,
    Block,
    block,
    blocks,
    duration,
    flag,
    free_form,
    json_only,
    named_blocks,
    number,
    numbers,
    text,
    text_map,
    texts,
)

UPSTREAM = Block(
    text("destination_name"),
    text("destination_namespace"),
    text("destination_peer"),
    text("destination_partition"),
    text("destination_type"),
    number("local_bind_port"),
    text("datacenter"),
    text("local_bind_address"),
    text("local_bind_socket_path"),
    text("local_bind_socket_mode"),
    block("mesh_gateway", "MeshGateway", Block(text("mode"))),
    free_form("config"),
)

EXPOSE_PATH = Block(
    text("path"),
    text("protocol"),
    number("local_path_port"),
    text("listener_port"),
)

TRANSPARENT_PROXY = Block(
    text("uid", "UID"),
    number("outbound_port", holds=UINT16),
    texts("exclude_inbound_ports"),
    numbers("exclude_outbound_ports", holds=UINT16),
    texts("exclude_outbound_cidrs", "ExcludeOutboundCIDRs"),
    texts("exclude_uids", "ExcludeUIDs"),
    flag("no_dns", "NoDNS"),
)

PROXY = Block(
    text("local_service_address"),
    number("local_service_port"),
    block("expose", "Expose", Block(blocks("path", "Paths", EXPOSE_PATH))),
    blocks("upstreams", "Upstreams", UPSTREAM),
    block("transparent_proxy", "TransparentProxy", TRANSPARENT_PROXY),
    free_form("config"),
)

SIDECAR_SERVICE = Block(
    texts("tags"),
    text("port"),
    block("proxy", "Proxy", PROXY),
    flag("disable_default_tcp_check", "DisableDefaultTCPCheck"),
    text_map("meta"),
)

BIND_ADDRESS = Block(json_only(text("name")), text("address"), number("port"), label="Name")

GATEWAY_PROXY = Block(
    duration("connect_timeout", unset=5 * SECOND),
    flag("envoy_gateway_bind_tagged_addresses"),
    named_blocks("envoy_gateway_bind_addresses", "EnvoyGatewayBindAddresses", BIND_ADDRESS),
    flag("envoy_gateway_no_default_bind"),
    text("envoy_dns_discovery_type", "EnvoyDNSDiscoveryType", values=("STRICT_DNS", "LOGICAL_DNS")),
    free_form("config"),
)

GATEWAY_TLS = Block(
    flag("enabled"),
    text("tls_min_version", "TLSMinVersion"),
    text("tls_max_version", "TLSMaxVersion"),
    texts("cipher_suites"),
    block("sds", "SDS", Block(text("cluster_name"), text("cert_resource"))),
)

HEADER_CHANGES = Block(text_map("add"), text_map("set"), texts("remove"))

INGRESS_SERVICE = Block(
    text("name", required=True),
    texts("hosts"),
    block("tls", "TLS", GATEWAY_TLS),
    block("request_headers", "RequestHeaders", HEADER_CHANGES),
    block("response_headers", "ResponseHeaders", HEADER_CHANGES),
    number("max_connections", unset=None, holds=UINT32),
    number("max_pending_requests", unset=None, holds=UINT32),
    number("max_concurrent_requests", unset=None, holds=UINT32),
)

LISTENER = Block(
    number("port", required=True, least=1),
    text("protocol", blank="tcp", values=("tcp", "http", "http2", "grpc")),
    blocks("service", "Services", INGRESS_SERVICE, required=True),
)

INGRESS = Block(
    block("tls", "TLS", GATEWAY_TLS),
    blocks("listener", "Listeners", LISTENER, required=True),
)

LINKED_SERVICE = Block(
    text("name", required=True),
    text("ca_file", "CAFile"),
    text("cert_file"),
    text("key_file"),
    text("sni", "SNI"),
)

TERMINATING = Block(blocks("service", "Services", LINKED_SERVICE, required=True))

GATEWAY = Block(
    block("proxy", "Proxy", GATEWAY_PROXY),
    block("ingress", "Ingress", INGRESS),
    block("terminating", "Terminating", TERMINATING),
    block("mesh", "Mesh", Block()),
)
