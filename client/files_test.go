package client_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/folderd/folderd/client"
	"github.com/folderd/folderd/internal/testing/testserver"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestAHolderReportsMoreThanOneRequestTakes(t *testing.T) {
	s, ctx := testserver.Start(t, server.Config{}), t.Context()
	c := must(client.New(s.URL, s.Admin(t, "default").Token))
	const short, long = 10_001, 1100 // Too many for one request, and then too many bytes.
	var reports []*folderv1.FileReport
	var ids []string
	for i := range short + long {
		report := &folderv1.FileReport{Id: strconv.Itoa(i), Name: "short"}
		if i >= short {
			report.Name = strings.Repeat("😀", 1024)
		}
		reports, ids = append(reports, report), append(ids, report.GetId())
	}
	reports[0].Folder = "00000000-0000-4000-8000-000000000001"
	if missing := must(c.ReportFiles(ctx, "drive", reports...)); !slices.Equal(missing, []string{"0"}) {
		t.Fatalf("the files whose folder is missing are %q", missing)
	}
	step := &folderv1.Step{Kind: &folderv1.Step_File{File: &folderv1.FileStep{Keys: ids[1:1002], To: "/Filed"}}}
	must(c.Apply(ctx, &folderv1.ApplyRequest{Steps: []*folderv1.Step{step}}))
	if pending := collect(c.PendingFiles(ctx, "drive")); len(pending) != 1001 {
		t.Fatalf("%d files are pending, want 1001", len(pending))
	}
	if err := c.ForgetFiles(ctx, "drive", time.Now(), ids[:len(ids)-1]...); err != nil {
		t.Fatal(err)
	}
	if left := collect(c.AllFiles(ctx, &folderv1.ListFilesRequest{})); len(left) != 1 || left[0].GetId() != ids[len(ids)-1] {
		t.Fatalf("%d files are left, want only the last", len(left))
	}
}
