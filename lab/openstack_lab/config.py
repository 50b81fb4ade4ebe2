"""Every daemon's configuration files."""

import json
import os

from .processes import ACCOUNT
from .settings import (
    AUTH_URL,
    DATA,
    DATABASES,
    ETC,
    HOST,
    LIB,
    LOG,
    PASSWORD,
    PLUGINS,
    PORT,
    REGION,
    STATE,
    STOCK,
    URL,
    credentials,
    write,
)


def db_url(name):
    return f"mysql+pymysql://lab:{PASSWORD}@{HOST}:{PORT['mariadb']}/{name}?charset=utf8"


def service_configs():
    """Every service's settings, as {service: {section: {option: value}}}."""
    login = {
        "auth_type": "password",
        "auth_url": AUTH_URL,
        "username": "service",
        "password": PASSWORD,
        "user_domain_id": "default",
    }
    client = dict(login, project_name="service", project_domain_id="default", region_name=REGION)

    # Rare heartbeats keep an idle lab off the processor.
    quiet = {"report_interval": 120, "service_down_time": 600}

    def config(name, defaults, **sections):
        return {
            "DEFAULT": dict(
                host="lab",
                use_stderr=True,
                state_path=DATA / name,
                rpc_response_timeout=180,
                transport_url=f"rabbit://lab:{PASSWORD}@{HOST}:{PORT['rabbitmq']}/",
                **defaults,
            ),
            "database": {"connection": db_url(name), "max_pool_size": 20},
            "keystone_authtoken": dict(
                client,
                www_authenticate_uri=AUTH_URL,
                interface="public",
                service_token_roles_required=True,
            ),
            "oslo_concurrency": {"lock_path": DATA / name},
            "oslo_messaging_notifications": {"driver": "noop"},
            # A busy machine must not be mistaken for a dead broker.
            "oslo_messaging_rabbit": {"heartbeat_timeout_threshold": 0},
            **sections,
        }

    def unlimited(names):
        return dict.fromkeys(names.split(), -1)

    return {
        "keystone": config(
            "keystone",
            {},
            identity={"password_hash_rounds": 4},
            token={"expiration": 86400},
            cache={"enabled": True, "backend": "oslo_cache.dict"},
            fernet_tokens={"key_repository": STATE / "keys/token"},
            fernet_receipts={"key_repository": STATE / "keys/token"},
            credential={"key_repository": STATE / "keys/credential"},
        ),
        "placement": config(
            "placement", {}, placement_database={"connection": db_url("placement")}
        ),
        "glance": config(
            "glance",
            {
                "bind_host": HOST,
                "bind_port": PORT["glance"],
                "workers": 1,
                "enabled_import_methods": "[glance-direct]",
            },
            paste_deploy={
                "flavor": "keystone",
                "config_file": STOCK / "usr/share/glance-common/glance-api-paste.ini",
            },
            glance_store={
                "stores": "file",
                "default_store": "file",
                "filesystem_store_datadir": STATE / "images",
            },
        ),
        "nova": config(
            "nova",
            dict(
                my_ip=HOST,
                enabled_apis="osapi_compute",
                osapi_compute_listen=HOST,
                osapi_compute_listen_port=PORT["nova"],
                osapi_compute_workers=1,
                metadata_listen=HOST,
                compute_driver="lab_nova.Driver",
                instances_path=DATA / "nova",
                vif_plugging_is_fatal=False,
                vif_plugging_timeout=0,
                max_concurrent_builds=50,
                allow_resize_to_same_host=True,
                **quiet,
                update_resources_interval=600,
            ),
            api_database={"connection": db_url("nova_api"), "max_pool_size": 20},
            wsgi={"api_paste_config": STOCK / "usr/share/nova-common/api-paste.ini"},
            conductor={"workers": 1},
            scheduler={"workers": 1},
            vnc={"enabled": False},
            notifications={"notification_format": "unversioned"},
            quota=unlimited("instances cores ram key_pairs server_groups server_group_members"),
            placement=client,
            neutron=client,
            cinder=client,
            service_user=dict(client, send_service_user_token=True),
        ),
        "neutron": config(
            "neutron",
            {
                "bind_host": HOST,
                "bind_port": PORT["neutron"],
                "api_workers": 1,
                "rpc_workers": 1,
                "rpc_state_report_workers": 0,
                "core_plugin": "ml2",
                "service_plugins": "router",
                "api_paste_config": STOCK / "usr/share/neutron-common/api-paste.ini",
                "dhcp_agent_notification": False,
                "router_auto_schedule": False,
                "network_auto_schedule": False,
            },
            ml2={
                "type_drivers": "flat,vxlan",
                "tenant_network_types": "vxlan",
                "mechanism_drivers": "lab",
                "extension_drivers": "port_security",
            },
            ml2_type_vxlan={"vni_ranges": "1:2000"},
            quotas=unlimited(
                "default_quota quota_network quota_subnet quota_port quota_router "
                "quota_floatingip quota_security_group quota_security_group_rule"
            ),
            nova=client,
            placement=client,
        ),
        "cinder": config(
            "cinder",
            dict(
                my_ip=HOST,
                osapi_volume_listen=HOST,
                osapi_volume_listen_port=PORT["cinder"],
                osapi_volume_workers=1,
                enabled_backends="lab",
                backup_manager="lab_backup.Manager",
                backup_driver="lab_backup.Driver",
                **quiet,
                api_paste_config=STOCK / "usr/share/cinder-common/api-paste.ini",
                resource_query_filters_file=STOCK / "etc/cinder/resource_filters.json",
                glance_api_servers=URL["glance"],
                scheduler_driver_init_wait_time=1,
                **unlimited("quota_volumes quota_snapshots quota_gigabytes quota_backups"),
            ),
            lab={
                "volume_driver": "lab_cinder.Driver",
                "volume_backend_name": "lab",
                "target_ip_address": HOST,
            },
            nova=client,
            service_user=dict(client, send_service_user_token=True),
        ),
        "heat": config(
            "heat",
            {
                "num_engine_workers": 1,
                "stack_user_domain_name": "heat",
                "max_stacks_per_tenant": 1000,
                "stack_domain_admin": "heat-admin",
                "stack_domain_admin_password": PASSWORD,
                "region_name_for_services": REGION,
                "heat_metadata_server_url": URL["heat"],
                "environment_dir": DATA / "heat",
                "template_dir": DATA / "heat",
            },
            heat_api={"bind_host": HOST, "bind_port": PORT["heat"], "workers": 1},
            paste_deploy={"api_paste_config": STOCK / "etc/heat/api-paste.ini"},
            trustee=login,
            clients_keystone={"auth_uri": URL["keystone"]},
        ),
    }


def write_ini(path, sections):
    write(
        path,
        *(
            line
            for name, options in sections.items()
            for line in (f"[{name}]", *(f"{k} = {v}" for k, v in options.items()), "")
        ),
    )


def configure():
    """Lay out the state folder. Configuration is rewritten every time; data is kept."""
    configs = service_configs()
    for folder in (
        LOG,
        DATA,
        STATE / "keys",
        STATE / "images",
        STATE / "knobs",
        *(DATA / name for name in (*configs, "rabbitmq", "tmp")),
    ):
        folder.mkdir(exist_ok=True)
        if ACCOUNT:
            os.chown(folder, ACCOUNT["user"], ACCOUNT["group"])
    for name, sections in configs.items():
        write_ini(ETC / f"{name}.conf", sections)
    # nova-compute must reach the databases through the conductor only.
    write_ini(ETC / "nova-compute.conf", dict(configs["nova"], database={}, api_database={}))
    write_ini(
        ETC / "mariadb.cnf",
        {
            "mysqld": {
                "datadir": DATA / "mariadb",
                "socket": DATA / "tmp/mariadb.sock",
                "tmpdir": DATA / "tmp",
                "bind_address": HOST,
                "port": PORT["mariadb"],
                "skip_name_resolve": 1,
                "max_connections": 1000,
                "character_set_server": "utf8",
                "innodb_buffer_pool_size": "256M",
                "innodb_file_per_table": 0,
                "innodb_flush_log_at_trx_commit": 2,
                "innodb_doublewrite": 0,
            }
        },
    )
    write(
        ETC / "init.sql",
        f"CREATE USER IF NOT EXISTS 'lab'@'{HOST}' IDENTIFIED BY '{PASSWORD}';",
        *(
            f"CREATE DATABASE IF NOT EXISTS {db};\nGRANT ALL ON {db}.* TO 'lab'@'{HOST}';"
            for db in DATABASES
        ),
    )
    write(
        ETC / "rabbitmq.conf",
        f"listeners.tcp.1 = {HOST}:{PORT['rabbitmq']}",
        f"distribution.listener.interface = {HOST}",
        "default_user = lab",
        f"default_pass = {PASSWORD}",
        "log.console = true",
        "log.file = false",
        "log.console.use_colors = off",
    )
    write(ETC / "rabbitmq-plugins", "[].")
    # Copied, since the daemons' user may not be allowed to read the checkout.
    for plugin in PLUGINS.glob("*.py"):
        write(LIB / plugin.name, plugin.read_text())
    # Neutron finds mechanism drivers through entry points.
    write(LIB / "lab-1.dist-info/METADATA", "Metadata-Version: 2.1", "Name: lab", "Version: 1")
    write(
        LIB / "lab-1.dist-info/entry_points.txt",
        "[neutron.ml2.mechanism_drivers]",
        "lab = lab_neutron:Driver",
    )
    clouds = {
        cloud: {"auth": credentials(user), "region_name": REGION, "identity_api_version": "3"}
        for cloud, user in (("lab", "demo"), ("lab-admin", "admin"))
    }
    write(STATE / "clouds.yaml", json.dumps({"clouds": clouds}, indent=2))  # JSON is YAML
