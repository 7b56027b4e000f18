from support import launch


def test_kernel_files_read_as_people_save_them(tmp_path):
    def filtered(*words):
        launch(
            "keenpanelsrc num-buffers=1 ! keenconvolve",
            *words,
            f"! filesink location={tmp_path}/out",
            check=True,
        )
        return (tmp_path / "out").read_bytes()

    expected = filtered("preset=sharpen")
    assert expected != filtered()
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        (tmp_path / "k.csv").write_bytes("\ufeff0;-1;0\r\n\u22121;5;-1\r\n0;-1;0\r\n\r\n".encode(encoding))
        assert filtered(f"kernel-file={tmp_path}/k.csv") == expected
