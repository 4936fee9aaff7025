"""What tests need to put real servers on loopback."""

import socket
import subprocess


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def certificate(folder, names="IP:127.0.0.1,DNS:github.invalid"):
    """A company's own, as the files of the certificate and of its key."""
    pem, key = folder / "company.pem", folder / "company.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=company"
    files = ["-addext", f"subjectAltName={names}", "-out", pem, "-keyout", key]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return pem, key
