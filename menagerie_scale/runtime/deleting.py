"""Deleting files on a store for good. `fs.rm` cannot be trusted with that.

It reads brackets in a path as a pattern. On S3 it also ignores refusals, and in a bucket that
keeps versions it only hides a file.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from menagerie_scale.runtime.location import Location
from menagerie_scale.runtime.outages import outage_behind

_KEYS_A_REQUEST = 1000


def delete_files(folder: Location, names: Iterable[str]) -> None:
    """Delete some of a folder's files. Their old versions stay until `empty_folder`."""
    paths = [(folder / name).path for name in names]
    if folder.is_s3:
        _delete_objects(folder, [{"Key": folder.fs.split_path(path)[1]} for path in paths])
        return
    for path in paths:
        with suppress(FileNotFoundError):
            folder.fs.rm_file(path)


def empty_folder(folder: Location) -> None:
    """Delete all in a folder without subfolders: on S3, old versions and unfinished uploads too."""
    versions = []
    if folder.is_s3:
        with _if_permitted():
            _abort_uploads(folder)
        with _if_permitted():
            versions = list_versions(folder)
    if versions:
        _delete_objects(folder, versions)
    else:
        delete_files(folder, [path.rpartition("/")[2] for path in folder.fs.find(folder.path)])


def list_versions(folder: Location) -> list[dict[str, str]]:
    """List each version and delete marker in a folder on S3."""
    versions = []
    request = _listing_request(folder)
    while True:
        page = folder.fs.call_s3("list_object_versions", **request)
        for entry in [*page.get("Versions", []), *page.get("DeleteMarkers", [])]:
            versions.append({"Key": entry["Key"], "VersionId": entry["VersionId"]})
        if not page.get("IsTruncated"):
            break
        request.update(KeyMarker=page["NextKeyMarker"], VersionIdMarker=page["NextVersionIdMarker"])
    # Without versioning each version is "null", and naming it would need a further right.
    if all(version["VersionId"] == "null" for version in versions):
        return []
    return versions


@contextmanager
def _if_permitted() -> Iterator[None]:
    """Pass over a request that a store lacks, or that a bucket's policy forbids."""
    try:
        yield
    except OSError as error:
        if outage_behind(error):
            raise


def _listing_request(folder: Location) -> dict[str, Any]:
    bucket, key, _ = folder.fs.split_path(folder.path)
    return {"Bucket": bucket, "Prefix": f"{key}/"}


def _abort_uploads(folder: Location) -> None:
    request = _listing_request(folder)
    for upload in folder.fs.call_s3("list_multipart_uploads", **request).get("Uploads", []):
        folder.fs.call_s3(
            "abort_multipart_upload",
            Bucket=request["Bucket"],
            Key=upload["Key"],
            UploadId=upload["UploadId"],
        )


def _delete_objects(folder: Location, objects: list[dict[str, str]]) -> None:
    bucket = folder.fs.split_path(folder.path)[0]
    for first in range(0, len(objects), _KEYS_A_REQUEST):
        batch = {"Objects": objects[first : first + _KEYS_A_REQUEST], "Quiet": True}
        reply = folder.fs.call_s3("delete_objects", Bucket=bucket, Delete=batch)
        for refusal in reply.get("Errors", []):
            is_passing = refusal["Code"] in ("InternalError", "ServiceUnavailable", "SlowDown")
            kind = ConnectionError if is_passing else PermissionError
            raise kind(refusal.get("Message", refusal["Code"]))
