"""The default method: small networks feed the CRF."""
