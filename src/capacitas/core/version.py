"""The package version, which stored results carry."""

VERSION = "0.2.0"
