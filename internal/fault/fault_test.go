package fault_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func TestEveryReasonCrossesTheWire(t *testing.T) {
	for number, name := range folderv1.Reason_name {
		if number == 0 {
			continue
		}
		sent := fault.Reason(number).Errorf("a; b").WithRepair("c; d").Because(errors.New("private")).WithRequestID("id")
		rpc := sent.Connect()
		if code := connect.CodeOf(rpc); code == 0 || code == connect.CodeUnknown {
			t.Errorf("%s has no code", name)
		}
		if got := fault.From(rpc); got.Problem != sent.Problem || got.Repair != sent.Repair || got.Cause != nil || !proto.Equal(got.Detail, sent.Detail) {
			t.Errorf("%s came back as %+v", name, *got)
		}
	}
}

func TestForeignTextStaysInTheCause(t *testing.T) {
	for err, want := range map[error]fault.Reason{
		errors.New("private"):                                fault.Internal,
		fmt.Errorf("private: %w", context.DeadlineExceeded):  fault.Timeout,
		fmt.Errorf("private: %w", context.Canceled):          fault.Canceled,
		connect.NewError(connect.CodeUnavailable, "private"): fault.Unavailable,
		connect.NewError(connect.CodeNotFound, "private"):    fault.Internal,
	} {
		if got := fault.From(err); !want.Is(got) || strings.Contains(got.Error(), "private") || !errors.Is(got, err) {
			t.Errorf("%v became %s: %s", err, got.Code(), got.Error())
		}
	}
}

func TestSharedFailureKeepsEachRequestID(t *testing.T) {
	shared := fault.Unavailable.Errorf("down")
	if a, b := shared.WithRequestID("a"), shared.WithRequestID("b"); a.Detail.GetRequestId() != "a" || b.Detail.GetRequestId() != "b" {
		t.Errorf("got %v and %v", a.Detail, b.Detail)
	}
}

func TestQuote(t *testing.T) {
	longest := strings.Repeat("😀", 300)
	for text, want := range map[string]string{"a\n\"\x1b": `"a\n\"\x1b"`, longest: `"` + longest + `"`, longest + "a": `"` + longest + `"...`} {
		if got := fault.Quote(text); got != want {
			t.Errorf("Quote(%q) = %s", text, got)
		}
	}
}
