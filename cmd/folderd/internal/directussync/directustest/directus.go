// Package directustest gives tests a Directus, real or a stand-in, and a folderd that is synced with it.
package directustest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"mime/multipart"
	"net/http"
	"testing"
	"time"

	"github.com/google/uuid"
)

// AdminToken is the static token of the admin of every Directus that this package starts.
const AdminToken = "token-of-the-test-admin"

// Directus uses a Directus as an editor does, through its REST API. A call that fails ends the test.
type Directus struct {
	T   testing.TB
	URL string
	// Token is the admin's unless it is set.
	Token string
	// SyncURL, if set, is another server of the same Directus, which a Pair's sync then calls.
	SyncURL string
	// A stand-in has standIn, and a real Directus has process.
	standIn *standIn
	process *process
}

// Folder is a row of directus_folders. Parent is empty at the top.
type Folder struct{ ID, Name, Parent string }

// Object is a JSON object.
type Object = map[string]any

// Call sends a request, and decodes the data of its answer into reply unless that is nil.
func (d Directus) Call(method, target string, body, reply any) {
	d.T.Helper()
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // Tests pass only plain data.
	}
	status, answer, err := exchange(method, d.URL+target, d.header("application/json"), content)
	if err == nil && status >= http.StatusMultipleChoices {
		err = fmt.Errorf("status %d: %s", status, answer)
	}
	if err == nil && reply != nil {
		err = json.Unmarshal(answer, &struct{ Data any }{reply})
	}
	if err != nil {
		d.T.Fatalf("%s %s: %v", method, target, err)
	}
}

func (d Directus) header(contentType string) http.Header {
	return http.Header{
		"Authorization": {"Bearer " + cmp.Or(d.Token, AdminToken)},
		"Content-Type":  {contentType},
		"Cache-Control": {"no-store"},
	}
}

// transport drops an idle connection before Directus does, since a write that is sent just then would fail.
var transport = &http.Transport{IdleConnTimeout: time.Second}

func exchange(method, url string, header http.Header, content []byte) (status int, answer []byte, err error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	request.Header = header
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

func nullable(id string) any {
	if id == "" {
		return nil
	}
	return id
}

// Create makes folders, parents first.
func (d Directus) Create(folders ...Folder) {
	d.T.Helper()
	var rows []Object
	for _, f := range folders {
		rows = append(rows, Object{"id": f.ID, "name": f.Name, "parent": nullable(f.Parent)})
	}
	d.Call(http.MethodPost, "/folders?fields=id", rows, nil)
}

// Rename renames a folder.
func (d Directus) Rename(id, name string) { d.patch("/folders", id, Object{"name": name}) }

// Move gives a folder another parent.
func (d Directus) Move(id, parent string) {
	d.patch("/folders", id, Object{"parent": nullable(parent)})
}

// MoveFile puts a file in another folder.
func (d Directus) MoveFile(id, folder string) {
	d.patch("/files", id, Object{"folder": nullable(folder)})
}

func (d Directus) patch(path, id string, data Object) {
	d.T.Helper()
	d.Call(http.MethodPatch, path+"?fields=id", Object{"keys": []string{id}, "data": data}, nil)
}

// Delete deletes folders by id, which leaves any files in them without a folder.
func (d Directus) Delete(ids ...string) { d.Call(http.MethodDelete, "/folders", ids, nil) }

// DeleteFiles deletes files.
func (d Directus) DeleteFiles(ids ...string) { d.Call(http.MethodDelete, "/files", ids, nil) }

// Upload uploads a small file into a folder, and returns its id.
func (d Directus) Upload(folder string) string { return d.UploadAs(uuid.NewString(), folder) }

// UploadAs is Upload with a chosen id.
func (d Directus) UploadAs(id, folder string) string {
	d.T.Helper()
	if status := d.TryUpload(id, folder); status != http.StatusOK {
		d.T.Fatalf("an upload got the status %d", status)
	}
	return id
}

// TryUpload is UploadAs for an upload that may be refused. It returns the status, or 0 if no answer came.
func (d Directus) TryUpload(id, folder string) int {
	var content bytes.Buffer
	form := multipart.NewWriter(&content) // Writing to a buffer cannot fail.
	_ = form.WriteField("id", id)
	if folder != "" {
		_ = form.WriteField("folder", folder)
	}
	file, _ := form.CreateFormFile("file", "note.txt")
	fmt.Fprintln(file, "a file")
	form.Close()
	status, _, _ := exchange(http.MethodPost, d.URL+"/files?fields=id", d.header(form.FormDataContentType()),
		content.Bytes())
	return status
}

// InOrJustBelow is a filter for the files in a folder and in its children.
func InOrJustBelow(folder string) Object {
	is := Object{"_eq": folder}
	return Object{"_or": []Object{{"folder": is}, {"folder": Object{"parent": is}}}}
}

// Permit gives a new policy a permission to read the files that match a filter.
func (d Directus) Permit(policy string, filter Object) {
	d.T.Helper()
	d.Call(http.MethodPost, "/permissions", []Object{{
		"id": fmt.Sprint(crc32.ChecksumIEEE([]byte(policy)) / 2), "policy": Object{"name": policy},
		"collection": "directus_files", "action": "read", "permissions": filter,
	}}, nil)
}

// SetDefaultFolder sets the default upload folder.
func (d Directus) SetDefaultFolder(id string) {
	d.Call(http.MethodPatch, "/settings?fields=storage_default_folder",
		Object{"storage_default_folder": nullable(id)}, nil)
}

// DefaultFolder returns the default upload folder.
func (d Directus) DefaultFolder() string {
	var settings struct {
		Folder string `json:"storage_default_folder"`
	}
	d.Call(http.MethodGet, "/settings", nil, &settings)
	return settings.Folder
}

// Folders returns all folders by id.
func (d Directus) Folders() map[string]Folder {
	folders := map[string]Folder{}
	for _, f := range all[Folder](d, "/folders?fields=id,name,parent") {
		folders[f.ID] = f
	}
	return folders
}

// Files returns the folder of each file.
func (d Directus) Files() map[string]string {
	files := map[string]string{}
	for _, f := range all[struct{ ID, Folder string }](d, "/files?fields=id,folder") {
		files[f.ID] = f.Folder
	}
	return files
}

func all[Row any](d Directus, target string) (rows []Row) {
	d.T.Helper()
	for {
		var page []Row
		d.Call(http.MethodGet, fmt.Sprintf("%s&sort=id&limit=-1&offset=%d", target, len(rows)), nil, &page)
		if len(page) == 0 {
			return rows
		}
		rows = append(rows, page...)
	}
}
