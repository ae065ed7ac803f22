import pytest

from tests.audit.projects import compile_objects, link


@pytest.fixture(scope="session")
def faults_object(tmp_path_factory):
    return compile_objects(tmp_path_factory.mktemp("faults"))[0]


@pytest.fixture(scope="session")
def module(faults_object):
    """An extension module with each fault, which needs a shared runtime."""
    return link(faults_object.with_name("module.so"), faults_object, is_module=True)
