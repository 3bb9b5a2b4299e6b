import pytest
from hypothesis import given
from hypothesis import strategies as st

from store.names.extents import Extent, Splits

SEGMENT = st.text(st.characters(exclude_characters="/", exclude_categories=["Cs"]), min_size=1)


@pytest.mark.parametrize(
    ("name", "tenant"),
    [
        ("s3://media/customers/acme/a/b.jpg", "s3://media/customers/acme"),
        ("s3://media/customers/acme/sites/shop/b.jpg", "s3://media/customers/acme/sites/shop"),
        ("s3://media/customers/loose.jpg", None),
        ("s3://media/customers//b.jpg", None),
        ("s3://media2/customers/acme/b.jpg", None),
        ("/srv/a.b/acme/uploads/b.jpg", "/srv/a.b/acme/uploads"),
        ("/srv/aXb/acme/uploads/b.jpg", None),
        ("/srv/a.b/acme/uploads2/b.jpg", None),
        ("/srv/a.b/../uploads/b.jpg", None),
        ("file:///srv/a.b/acme/uploads/caf%E9.jpg", "/srv/a.b/acme/uploads"),
        ("file:///srv/a.b/caf%E9/uploads/b.jpg", "file:///srv/a.b/caf%E9/uploads"),
    ],
)
def test_the_deepest_pattern_names_the_tenant(name, tenant):
    splits = Splits(["s3://media/customers/*/", "s3://media/customers/*/sites/*/", "/srv/a.b/*/uploads/"])
    assert splits.tenant_of(name) == tenant
    assert tenant is None or splits.is_tenant(tenant)


@given(SEGMENT, st.text())
def test_no_name_of_a_customer_or_an_object_leads_to_another_tenant(customer, key):
    pattern, tenant = Extent.parse("s3://media/c/*/"), f"s3://media/c/{customer}"
    assert pattern.tenant_of(f"{tenant}/{key}") == tenant
    assert pattern.covers_source(tenant)
    assert not Extent(f"{tenant}/x").covers_source(tenant)
