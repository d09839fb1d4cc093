# The steps of a key rotation.

check_keys() { :; }
prepare_keys() { :; }
settle_keys() { :; }
