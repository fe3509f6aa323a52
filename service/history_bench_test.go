package service_test

import (
	"fmt"
	"testing"

	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

// A reviewer of two folders lists history, which has an import of 50,000 with those two at its end.
func BenchmarkHistoryOfASmallSubtreeInALargeImport(b *testing.B) {
	s := testserver.Start(b, server.Config{})
	admin := s.Admin(b, "default")
	var messages []*pb.ImportRequest
	for batch := range 10 {
		entries := list(5000, func(i int) string { return fmt.Sprintf(`{"name": "%d %d"}`, batch, i) })
		messages = append(messages, parse[*pb.ImportRequest](b, `{"entries": [%s]}`, entries))
	}
	team := parse[*pb.ImportRequest](b,
		`{"entries": [{"id": "#1", "name": "Team"}, {"name": "Notes", "parent": "#1"}]}`)
	_, err := upload(b.Context(), admin, append(messages, team)...)
	wantReason(b, err, allowed)
	admin.Grant(b, "rita", id(1), read, reviewAction)
	rita := s.User(b, "default", "rita")
	for b.Loop() {
		equal(b, "the counts", must(b, rita.ListChanges, `{}`).GetChanges()[0].GetCounts(), &pb.Counts{Created: 2})
	}
}
