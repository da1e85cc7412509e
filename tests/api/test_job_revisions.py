"""Job texts through both APIs: none is lost, and a revision guards against a lost update."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.api.calling import job_file


def commented(comment):
    return f"# {comment}\n{job_file()}"


def texts(api):
    versions = sorted(each["version"] for each in api.results("jobs/web/versions/"))
    return [api.get("jobs/web/source/", version=number)["text"] for number in versions]


def test_no_route_loses_a_text(api):
    api.post("jobs/", {"hcl": commented("first")}, 202)
    api.post("jobs/", {"hcl": commented("second"), "expected_version": 0}, 202)
    api.post("jobs/", {"hcl": commented("late"), "expected_version": 0}, 409)
    document = api.get("jobs/web/")["document"]
    for submission in ({"Source": commented("third")}, {"Source": commented("third")}, {}):
        body = {"Job": document, "Submission": submission}
        assert api.client.put("/v1/jobs?region=main", body).status_code == 200
    assert texts(api) == [commented(each) for each in ("first", "second", "third")]


def test_a_revert_is_refused_for_a_job_that_was_made_again(api):
    def two_versions():
        for image in "12":
            api.submit(image=image)
        return api.get("jobs/web/source/")["revision"]

    old = two_versions()
    api.delete("jobs/web/", 202)
    new = two_versions()
    api.post("jobs/web/revert/", {"version": 0, "revision": old}, 409)
    api.post("jobs/web/revert/", {"version": 0, "revision": new}, 202)


def test_an_upload_is_read_in_the_encoding_that_is_set_and_says_so(api):
    def send(encoding, status):
        file = SimpleUploadedFile("web.hcl", commented("Москва").encode("koi8-r"))
        return api.post("jobs/", {"file": file, "encoding": encoding}, status, format="multipart")

    assert send("klingon", 400)["errors"][0]["field"] == "encoding"
    assert "Read as KOI8-R" in send("KOI8-R", 202)["warnings"][0]["message"]
    assert texts(api) == [commented("Москва")]


def test_of_two_who_read_one_revision_the_second_is_refused(api):
    api.submit()
    revision = api.get("jobs/web/")["revision"]
    api.post("jobs/", {"hcl": commented("first"), "revision": revision}, 202)
    api.post("jobs/", {"hcl": commented("second"), "revision": revision}, 409)
