package service_test

import (
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connectinprocess"

	"github.com/folderd/folderd/internal/dial"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/testing/testdb"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
	"github.com/folderd/folderd/proto/folder/v1/folderv1connect"
	"github.com/folderd/folderd/service"
)

func TestOperatorTokensAreSignedNotKept(t *testing.T) {
	open := func() *service.Service {
		s, err := service.Open(t.Context(), service.Config{Database: testdb.SQLite(t)})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		return s
	}
	s := open()
	whoAmI := func(token string) (*folderv1.WhoAmIResponse, error) {
		return folderv1connect.NewAccessServiceClient(connect.NewClient(connectinprocess.New(s.Server()),
			dial.Bearer(token))).WhoAmI(t.Context(), &folderv1.WhoAmIRequest{})
	}
	token := s.OperatorToken("a")
	if me, err := whoAmI(token); err != nil || me.GetAccountability().GetTenant() != "a" || !me.GetAccountability().GetAdmin() {
		t.Fatalf("the operator is %v, %v", me, err)
	}
	if s.OperatorToken("a") != token {
		t.Error("a second call made another credential")
	}
	for name, wrong := range map[string]string{
		"another tenant":    strings.Replace(token, "_61_", "_62_", 1),
		"no signature":      token[:strings.LastIndex(token, "_")+1],
		"another process's": open().OperatorToken("a"),
	} {
		if _, err := whoAmI(wrong); !fault.Unauthenticated.Is(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
