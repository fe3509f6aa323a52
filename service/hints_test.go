package service_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testserver"
	pb "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/server"
)

func TestAHintUnderAWideParentIsRightOrAbsent(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, request := s.Admin(t, "default"), &pb.CreateRequest{Brief: new(true)}
		plant(t, admin, "/Wide")
		for i := range 2500 {
			request.Folders = append(request.Folders, &pb.NewFolder{Name: fmt.Sprint("Client ", i), Parent: id(1)})
		}
		send(t, admin.Create, request)
		for typed, want := range map[string]string{"Clint 2499": `"Client 2499"`, "Cliemt 7": `"Client 7"`, "Client 24x": "", "Something else": ""} {
			_, hint, _ := strings.Cut(refused(t, fault.NotFound, admin.Tree, `{"root": "/Wide/%s"}`, typed).Message,
				"nearest names there are ")
			equal(t, "the hint for "+typed, hint, want)
		}
	})
}

// The shortcut for an exact path must give what the full walk gives.
func TestAReadByPathIsTheSameByEitherRoute(t *testing.T) {
	onServers(t, server.Config{}, func(t *testing.T, s *testserver.Server) {
		admin, ann := s.Admin(t, "default"), s.User(t, "default", "ann")
		outline(t, admin, "A|>x|a|>x|>y|Twin|>x|Twin")
		admin.Grant(t, "ann", id(2), read)
		for _, c := range []*client{admin, ann, ann} {
			for _, path := range []string{"/A/x", "/a/x", "/A/X", "/A/y", "/A", "/Twin/x", "/"} {
				var answers []string
				for _, fields := range []string{`"name"`, `"name", "holds"`} {
					reply, err := c.Read(t.Context(),
						parse[*pb.ReadRequest](t, `{"keys": {"values": [%q]}, "fields": [%s]}`, path, fields))
					answers = append(answers, fmt.Sprint(idsOf(reply.GetFolders()), reply.GetRevision(), reasonOf(err)))
				}
				equal(t, path, answers[0], answers[1])
			}
		}
	})
}
