-- Load balancer ranges that a cluster holds. An IPv6 address does not fit the integers of `claims`.
CREATE TABLE ipv6_claims (
    cluster TEXT NOT NULL REFERENCES clusters (name) ON DELETE CASCADE,
    addresses TEXT NOT NULL -- FIRST-LAST
) STRICT;
