"""MATLAB, HDF5, Kaldi, archives and sigsets give the rows of their plain twins."""

import gzip
import io
import json
import pickle
import re
import shlex
import sys
import tarfile
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.io import savemat

import menagerie_scale as ms
from menagerie_scale.cli import menagerie
from menagerie_scale.io.formats import array_files
from tests.sources.helpers import named_trials, refused, rows_in, rows_of, write

RNG = np.random.default_rng(0)
PROBES, REFERENCES = [f"s{n % 5}" for n in range(12)], [f"s{n}" for n in range(5)]
SCORES = (RNG.normal(size=(12, 5)) * 64).round() / 64
SQUARE = (RNG.normal(size=(10, 10)) * 64).round() / 64 + 3 * np.eye(10)
VECTORS = RNG.normal(size=(12, 8)).astype(np.float32)
FRAME = named_trials(rows=60)
CSV = FRAME.to_csv(index=False).encode()


def cells(scores=SCORES, probes=PROBES, references=REFERENCES):
    return [
        (str(probe), str(reference), scores[row, column])
        for row, probe in enumerate(probes)
        for column, reference in enumerate(references)
    ]


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file[name] = array
    return path


def save_matlab(path, arrays):
    lists = {name: np.array(ids, object) for name, ids in arrays.items() if isinstance(ids, list)}
    savemat(path, arrays | lists, appendmat=False, do_compression=True)
    return path


def save_matlab_73(path, arrays):
    """As MATLAB does: a header, every array transposed, and cells as references to 16-bit text."""
    with h5py.File(path, "w", userblock_size=512) as file:

        def add(name, values, kind):
            dataset = file.create_dataset(name, data=np.atleast_2d(values).T, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
            return dataset.ref

        def codes(text):
            return np.frombuffer(text.encode("utf-16-le"), "<u2")

        for name, array in arrays.items():
            if isinstance(array, list):
                texts = [add(f"#refs#/{name}{n}", codes(t), "char") for n, t in enumerate(array)]
                add(name, np.array(texts, h5py.ref_dtype), "cell")
            elif np.asarray(array).dtype.kind == "U":
                add(name, [codes(text) for text in np.atleast_1d(array)], "char")
            else:
                add(name, array, "double")
    with open(path, "r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
    return path


def save_npz(path, arrays):
    with open(path, "wb") as stream:
        np.savez(stream, **arrays)
    return path


SAVERS = [save_hdf5, save_matlab, save_matlab_73, save_npz]


@pytest.mark.parametrize("save", SAVERS)
def test_a_matrix_is_read_either_way_up_among_other_arrays(save, tmp_path, monkeypatch):
    monkeypatch.setattr(array_files, "_BLOCK_BYTES", 100)
    ids = {"probe_labels": PROBES, "gallery_labels": REFERENCES}
    others = {"threshold": 0.5, "far": np.linspace(0, 1, 7), "matcher": "cosine"}
    for scores in (SCORES, SCORES.T):
        file = save(tmp_path / "a", {"S": scores} | ids | others)
        assert rows_of(file, batch_rows=20) == cells()
    file = save(tmp_path / "a", {"S": SCORES, "T": -SCORES, "p": PROBES, "g": REFERENCES})
    with refused("several matrices", "score='S'"):
        rows_of(file)
    assert rows_of(file, score="T", probe="p", reference="g") == cells(-SCORES)
    with refused("could each hold the subjects", "probe="):
        rows_of(save(tmp_path / "a", {"S": SCORES, "probe_id": np.arange(12)} | ids))
    with refused("11 in", "one id for each row"):
        rows_of(save(tmp_path / "a", {"S": SCORES, "probes": PROBES[1:], "references": REFERENCES}))


@pytest.mark.parametrize("save", SAVERS)
def test_the_rows_of_a_square_are_probes_unless_they_are_models(save, tmp_path):
    one, other = [f"a{n}" for n in range(10)], [f"b{n}" for n in range(10)]
    file = save(tmp_path / "a", {"scores": SQUARE, "probes": one, "references": other})
    assert rows_of(file) == cells(SQUARE, one, other)
    mask = (RNG.random((10, 10)) < 0.7).astype(np.int8)
    sidekit = {"scores": SQUARE * mask, "modelset": one, "segset": other, "score_mask": mask}
    wanted = [c for c, kept in zip(cells(SQUARE.T, other, one), mask.T.flat, strict=True) if kept]
    assert rows_of(save(tmp_path / "a", sidekit), batch_rows=30) == wanted
    file = save(tmp_path / "a", {"S": SQUARE, "labels": np.arange(10.0)})
    with refused("scores or vectors", 'format="matrix"'):
        rows_of(file)
    assert rows_of(file, format="matrix") == cells(SQUARE, range(10), range(10))


@pytest.mark.parametrize("save", SAVERS)
def test_arrays_hold_vectors_or_the_columns_of_a_table(save, tmp_path):
    wanted = rows_of(ms.embeddings(VECTORS, PROBES))
    for vectors in (VECTORS, VECTORS.T):
        assert rows_of(save(tmp_path / "a", {"features": vectors, "labels": PROBES})) == wanted
    probes, references, scores = map(list, zip(*rows_in(FRAME), strict=True))
    table = {"probe": probes, "reference": references, "score": np.array(scores), "far": SCORES}
    assert rows_of(save(tmp_path / "a", table)) == rows_in(FRAME)


def test_structs_groups_char_matrices_and_records(tmp_path):
    dev = {"scores": SCORES, "probes": np.array(PROBES), "references": np.array(REFERENCES)}
    both = {"dev": dev, "test": dev | {"scores": -SCORES}}
    flat = {f"{group}/{name}": array for group in both for name, array in both[group].items()}
    for file in (save_matlab(tmp_path / "a", both), save_matlab_73(tmp_path / "b", flat)):
        with refused("several matrices", "'dev/scores'"):
            rows_of(file)
        assert rows_of(file, score="test/scores") == cells(-SCORES)
    kinds = [("probe", "S3"), ("reference", h5py.string_dtype()), ("score", "f8")]
    file = save_hdf5(tmp_path / "c", {"trials": np.array(rows_in(FRAME), kinds)})
    assert rows_of(file) == rows_in(FRAME)


def test_what_is_wrong_with_a_file_of_arrays_is_named(tmp_path, monkeypatch):
    for save in (save_hdf5, save_matlab, save_matlab_73):
        file = save(tmp_path / "a", {"scores": SCORES})
        with refused("cut short"):
            rows_of(write(file, file.read_bytes()[:-100]))
    with refused("holds no array"):
        rows_of(save_matlab(tmp_path / "a", {"threshold": 0.5}))
    with h5py.File(tmp_path / "b", "w") as file:
        file.create_dataset("scores", (2, 2), "f8", external=[(str(tmp_path / "a"), 0, 32)])
    with refused("stored in other files"):
        rows_of(tmp_path / "b")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with refused("menagerie-scale[hdf5]"):
        rows_of(tmp_path / "b")


def entry(vector, form):
    if form == "text":
        return f" [ {' '.join(map(repr, vector.tolist()))} ]\n".encode()
    start = {"float": b"FV ", "double": b"DV ", "one row": b"FM \x04\x01\0\0\0"}[form]
    values = vector.astype("<f8" if form == "double" else "<f4").tobytes()
    return b"\0B" + start + b"\x04" + len(vector).to_bytes(4, "little") + values


def save_kaldi(folder, form, path="exp/xvector.ark"):
    ark, scp = b"", ""
    for number, (subject, vector) in enumerate(zip(PROBES, VECTORS, strict=True)):
        ark += f"{subject}-{number} ".encode()
        scp += f"{subject}-{number} {path}:{len(ark)}\n"
        ark += entry(vector, form)
    folder.mkdir(exist_ok=True)
    return write(folder / "xvector.ark", ark), write(folder / "xvector.scp", scp)


def test_an_scp_file_keeps_its_order_and_its_ark_files_apart(tmp_path):
    lines = []
    for name in "ba":
        _, scp = save_kaldi(tmp_path / name, "float", f"{name}/xvector.ark")
        lines.append(scp.read_text().splitlines())
    mixed = [lines[number % 2][number] for number in range(len(PROBES))]
    scp = write(tmp_path / "all.scp", "\n".join(mixed))
    ids = write(tmp_path / "ids.txt", "\n".join(PROBES))
    assert rows_of(scp, probe_ids=ids) == rows_of(ms.embeddings(VECTORS, PROBES))
    moved = write(tmp_path / "a" / "all.scp", scp.read_text().replace(" ", " gone/"))
    with refused("gone/b/xvector.ark", "no such file"):
        rows_of(moved, probe_ids=ids)


@pytest.mark.parametrize("form", ["float", "double", "one row", "text"])
def test_kaldi_vectors(form, tmp_path):
    wanted = rows_of(ms.embeddings(VECTORS.astype(float) if form == "double" else VECTORS, PROBES))
    ark, scp = save_kaldi(tmp_path / "exp", form)
    _, moved = save_kaldi(tmp_path / "moved", form, "/another/machine/xvector.ark")
    for file in (ark, scp, moved):
        assert rows_of(file, subject_pattern="^[^-]+") == wanted
    write(ark, ark.read_bytes()[:-5])
    with refused("xvector.ark", "Name just", "xvector.scp"):
        rows_of(ark.parent, subject_pattern="^[^-]+")
    for file in (ark, scp):
        with refused("xvector.ark, byte", "cut short"):
            rows_of(file, subject_pattern="^[^-]+")


def test_kaldi_runs_no_command_and_unpickles_nothing(tmp_path):
    mark = tmp_path / "mark"

    class Marking:
        def __reduce__(self):
            return mark.touch, ()

    for line in (f"a touch {shlex.quote(str(mark))} |", f"a | touch {shlex.quote(str(mark))}"):
        with refused("a.scp, line 1", "never run"):
            rows_of(write(tmp_path / "a.scp", line))
    write(tmp_path / "a.ark", b"a PKL" + pickle.dumps(Marking()))
    for file in (tmp_path / "a.ark", write(tmp_path / "a.scp", "a a.ark:2")):
        with refused("pickles, which are never read"):
            rows_of(file)
    assert not mark.exists()
    with refused("'b.ark'", "no such file"):
        rows_of(write(tmp_path / "a.scp", "a b.ark:2"))


def _square(folder):
    np.savetxt(folder / "scores.txt", SQUARE)
    save_kaldi(folder, "float", "xvector.ark")


def _sidekit(folder):
    segments = [f"{subject}_{number}" for subject in REFERENCES for number in range(8)]
    scores = RNG.normal(size=(5, 40)) + 4 * np.eye(5).repeat(8, axis=1)
    save_hdf5(folder / "a.h5", {"modelset": REFERENCES, "segset": segments, "scores": scores})


def _x_vectors(folder):
    """A speaker's utterances come from several recordings, which are alike within."""
    rng, ark = np.random.default_rng(0), b""
    for speaker, voice in enumerate(rng.normal(size=(6, 32))):
        for recording, channel in enumerate(rng.normal(size=(3, 32)) / 2):
            for number, noise in enumerate(rng.normal(size=(2, 32)) / 2):
                ark += f"id{speaker}-r{recording}-{number} ".encode()
                ark += entry(voice + channel + noise, "float")
    write(folder / "xvector.ark", ark)


def _kaldi_folder(folder):
    save_kaldi(folder, "float", "xvector.ark")
    write(folder / "utt2spk", "".join(f"{s}-{n} {s}\n" for n, s in enumerate(PROBES)))


def _packed_key(folder):
    pairs = [f"u{row} m{column}" for row in range(10) for column in range(10)]
    scores = "".join(f"{pair} {score}\n" for pair, score in zip(pairs, SQUARE.flat, strict=True))
    key = "".join(f"{pair} {'non' * (pair[1] != pair[-1])}target\n" for pair in pairs)
    pack(folder / "a.zip", {"run/scores": scores.encode(), "run/trials": key.encode()})


@pytest.mark.parametrize(
    ("make", "subjects", "genuine"),
    [
        (_square, 10, 10),
        (_sidekit, 5, 40),
        (_x_vectors, 6, 90),
        (_kaldi_folder, 5, 9),
        (_packed_key, 10, 10),
    ],
)
def test_the_advised_command_works(make, subjects, genuine, tmp_path):
    (folder := tmp_path / "data").mkdir()
    make(folder)
    arguments = ["audit", str(folder), "--no-report", "--json", "--polarity", "similarity"]
    arguments += ["-o", str(tmp_path / "audit")]
    stopped = CliRunner().invoke(menagerie, arguments).exception
    _, *advised = shlex.split(stopped.advice.command(arguments))
    counts = json.loads(CliRunner().invoke(menagerie, advised, catch_exceptions=False).stdout)[
        "counts"
    ]
    assert (counts["subjects"], counts["genuine"]) == (subjects, genuine)


def pack(path, members):
    """A member that is text is a link to it."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                member = zipfile.ZipInfo(name)
                member.external_attr = 0o120777 << 16 if isinstance(content, str) else 0
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
        return path
    with tarfile.open(path, "w:" + path.suffix[1:].removeprefix("tar")) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.bz2", "a.tar.xz"])
def test_an_archive_reads_like_its_folder(name, tmp_path):
    halves = [part.to_csv(index=False).encode() for part in (FRAME[:30], FRAME[30:])]
    members = {
        "run/README.txt": b"The scores of March.",
        "run/part-10.csv.gz": gzip.compress(halves[1]),
        "run/part-2.csv": halves[0],
        "run/latest.csv": "part-2.csv",
        "run/.DS_Store": b"\0\0\0\1Bud1",
        "__MACOSX/run/._part-2.csv": b"\0\5\x16\7",
    }
    file = pack(tmp_path / name, members)
    for source in (file, tmp_path, io.BytesIO(file.read_bytes()), file / "run/part-*"):
        assert rows_of(source) == rows_in(FRAME)
    assert rows_of(file / "run/part-2.csv") == rows_in(FRAME[:30])
    with refused(f"{name}/run/nothing.csv: there is no such file"):
        rows_of(file / "run/nothing.csv")
    with refused(f"{name}/run/bad.csv, line 62"):
        rows_of(pack(file, {"run/bad.csv": CSV + b"a,b,word\n"}))
    with refused(f"{name}/_late.csv"):
        rows_of(pack(file, {"a.csv": halves[0], "_late.csv": halves[1]}))
    whole = pack(file, members).read_bytes()
    with refused(name, "cut short"):
        rows_of(write(file, whole[: 1024 if name == "a.tar" else len(whole) - 10]))


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_an_archive_writes_nothing_outside_scratch(name, tmp_path):
    file, scratch = tmp_path / name, tmp_path / "scratch"
    scratch.mkdir()
    for member in ("../../../out.csv", f"{tmp_path}/out.csv", "..\\..\\..\\out.csv"):
        assert len(ms.read_scores(pack(file, {member: CSV}), scratch=scratch)) == len(FRAME)
    with refused("is a link", "does not hold"):
        ms.read_scores(pack(file, {"up": str(tmp_path), "up/out.csv": CSV}), scratch=scratch)
    assert set(tmp_path.iterdir()) == {file, scratch}
    with refused("would be one file"):
        rows_of(pack(file, {"a.csv": CSV, "../a.csv": CSV}))


def test_an_archive_may_hold_arrays_their_ids_and_archives(tmp_path):
    np.save(array := io.BytesIO(), SCORES)
    lists = {"rows.txt": "\n".join(PROBES).encode(), "columns.txt": "\n".join(REFERENCES).encode()}
    file = pack(tmp_path / "a.zip", {"scores.npy": array.getvalue()} | lists)
    ids = {"probe_ids": file / "rows.txt", "reference_ids": file / "columns.txt"}
    assert rows_of(file / "scores.npy", **ids) == cells()
    inner = pack(tmp_path / "b.tar.gz", {"a.csv": CSV}).read_bytes()
    assert rows_of(pack(file, {"b.tar.gz": inner})) == rows_in(FRAME)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("a picture", b"\x89PNG\r\n\x1a\n\0\0"),
        ("a recording", b"RIFF\0\0\0\0WAVEfmt "),
        ("a safetensors file", b'\x40\0\0\0\0\0\0\0{"x":'),
        ("an archive", b"7z\xbc\xaf\x27\x1c\0"),
        ("a NumPy file", gzip.compress(b"\x93NUMPY\1\0")),
        ("binary data", SCORES.tobytes()),
        ("binary data", VECTORS.tobytes() + b"\0"),
        ("binary data", np.arange(30).tobytes()),
    ],
    ids=range(8),
)
def test_a_binary_file_is_named_for_what_it_is(kind, content, tmp_path):
    with refused(f"is {kind}") as caught:
        rows_of(write(tmp_path / "a", content))
    assert not re.search("(?i)utf", str(caught.value).removeprefix(str(tmp_path)))


def test_sigsets_give_subjects_and_samples(tmp_path):
    subjects = sorted(PROBES)[:10]
    signatures = "".join(
        f'<biometric-signature name="{subject}">'
        + "".join(
            f'<presentation file-name="{n}.jpg"/>' for n in range(10) if subjects[n] == subject
        )
        + "</biometric-signature>"
        for subject in dict.fromkeys(subjects)
    )
    root = '<biometric-signature-set xmlns="http://www.bee-biometrics.org/schemas/sigset/0.1">'
    sigset = write(tmp_path / "a.xml", f"{root}{signatures}</biometric-signature-set>")
    scores = (SQUARE + SQUARE.T).astype("<f4")
    np.save(tmp_path / "a.npy", scores)
    write(tmp_path / "a.mtx", b"S2\na.xml\na.xml\nMF 10 10 \x78\x56\x34\x12\n" + scores.tobytes())
    for name in ("a.npy", "a.mtx"):
        rows = ms.read_scores(tmp_path / name, probe_ids=sigset, reference_ids=sigset).compute()
        assert rows_in(rows) == cells(scores, subjects, subjects)
        assert list(rows.reference_sample_id[:10]) == [f"{n}.jpg" for n in range(10)]
    prefixed = re.sub("<(/?)", r"<\1b:", sigset.read_text()).replace("xmlns", "xmlns:b")
    other = write(tmp_path / "b.xml", f"<!-- {'A long licence. ' * 100}-->{prefixed}")
    found = rows_of(tmp_path / name, probe_ids=other, reference_ids=other)
    assert found == cells(scores, subjects, subjects)
    with refused("no sound XML"):
        rows_of(tmp_path / name, probe_ids=write(sigset, root), reference_ids=sigset)


def test_a_square_without_labels_needs_its_diagonal_named(tmp_path):
    numbers = range(1, 11)
    np.savetxt(tmp_path / "a.txt", SQUARE)
    np.save(tmp_path / "a.npy", SQUARE)
    np.savetxt(tmp_path / "b.txt", SQUARE, delimiter="\t", newline="\t\n")
    savers = (save_matlab, save_matlab_73)
    saved = [save(tmp_path / save.__name__, {"S": SQUARE}) for save in savers]
    for file in (tmp_path / "a.txt", tmp_path / "b.txt", tmp_path / "a.npy", *saved):
        with refused("diagonal='genuine'", "10 subjects"):
            rows_of(file)
        assert rows_of(file, diagonal="genuine") == cells(SQUARE, numbers, numbers)
    np.savetxt(tmp_path / "a.txt", whole := (SQUARE * 64), "%d")
    found = rows_of(tmp_path / "a.txt", diagonal="genuine", format="matrix")
    assert found == cells(whole, numbers, numbers)
    for oblong in (SCORES, SCORES.T):
        with refused("needs a square matrix"):
            rows_of(save_hdf5(tmp_path / "a", {"S": oblong}), diagonal="genuine")
    names = list("abcdefghij")
    with refused("another order"):
        rows_of(pd.DataFrame(SQUARE, names, names[::-1]), diagonal="genuine")


@pytest.mark.parametrize("labels", [range(10), range(101, 111), [3, 1, 4, 15, 9, 2, 6, 5, 35, 8]])
@pytest.mark.parametrize("name", [None, "probe"])
def test_an_index_of_integers_labels_a_matrix(labels, name, tmp_path):
    frame = pd.DataFrame(SQUARE, labels, list(map(str, labels))).rename_axis(name)
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, tmp_path / "a.parquet"):
        assert rows_of(source) == cells(SQUARE, labels, labels)


def test_an_index_that_only_counts_labels_no_oblong(tmp_path):
    frame = pd.DataFrame(SCORES).rename(columns=str)
    with refused("the rows have no labels"):
        rows_of(frame, format="matrix")
    frame.rename_axis("probe").to_parquet(tmp_path / "a.parquet")
    assert rows_of(tmp_path / "a.parquet") == cells(SCORES, range(12), range(5))
