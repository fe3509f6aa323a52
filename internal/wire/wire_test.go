package wire_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"google.golang.org/protobuf/proto"

	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
	folderv1 "github.com/folderd/folderd/proto/folder/v1"
)

func TestDelegateRoundTrip(t *testing.T) {
	sent := &folderv1.Accountability{
		Tenant: "åcme/1", User: " 100% ana+1 ", Role: "a,b", Roles: []string{"a,b", "編集"}, Admin: true,
		Ip: "::1", UserAgent: "agent; v=1", Origin: "https://example.com",
	}
	var h connect.Header
	wire.Delegate(&h, sent, "token id")
	if got, credential, err := wire.Delegated(&h); err != nil || credential != "token id" || !proto.Equal(got, sent) {
		t.Errorf("got %v, %q, %v", got, credential, err)
	}
	if got, _, err := wire.Delegated(&connect.Header{}); got != nil || err != nil {
		t.Errorf("with no headers: %v, %v", got, err)
	}
}

func TestBadDelegation(t *testing.T) {
	for _, header := range [][]string{
		{"User", "%zz"}, {"User", "a%0Ab"}, {"User", "%ff"}, {"User", strings.Repeat("a", 1025)},
		{"User", "ana", "bo"}, {"Admin", "yes"}, {"Usr", "ana"},
	} {
		var h connect.Header
		for _, value := range header[1:] {
			h.Add("Accountability-"+header[0], value)
		}
		if _, _, err := wire.Delegated(&h); !fault.InvalidPayload.Is(err) {
			t.Errorf("%.40q: %v", header, err)
		}
	}
}

func TestClean(t *testing.T) {
	for text, want := range map[string]string{
		"a\r\nb\x1b":                    "a  b ",
		"a\xffb":                        "ab",
		strings.Repeat("a", 1023) + "é": strings.Repeat("a", 1023),
	} {
		if got := wire.Clean(text); got != want {
			t.Errorf("Clean(%.20q) = %.20q", text, got)
		}
	}
}

func TestBearer(t *testing.T) {
	for header, want := range map[string]string{"Bearer abc": "abc", "bearer  abc ": "abc", "Basic abc": "", "abc": "", "": ""} {
		if got := wire.Bearer(header); got != want {
			t.Errorf("Bearer(%q) = %q", header, got)
		}
	}
}

func TestClientIP(t *testing.T) {
	trusted := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:1", "192.0.2.9", "192.0.2.1"},
		{"10.0.0.1:1", "", "10.0.0.1"},
		{"10.0.0.1:1", "192.0.2.9, 192.0.2.2, 10.0.0.2", "192.0.2.2"},
		{"[::ffff:10.0.0.1]:1", "2001:db8::1", "2001:db8::1"},
		{"10.0.0.1:1", "192.0.2.9, nonsense", "10.0.0.1"},
		{"", "192.0.2.9", ""},
	} {
		if got := wire.ClientIP(c.peer, []string{c.forwarded}, trusted); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestCheckJSON(t *testing.T) {
	for name, c := range map[string]struct{ text, refusal string }{
		"a full batch":     {"[" + strings.Repeat(`{"tags":[`+strings.Repeat(`"t",`, 63)+`"t"]},`, wire.MaxItems) + "0]", ""},
		"brackets in text": {`"\\\"` + strings.Repeat("{[,", 1<<20) + `"`, ""},
		"objects":          {`["\\",` + strings.Repeat("{},", 1<<20), "too many"},
		"values":           {"[" + strings.Repeat("0,", 1<<20), "too many"},
		"nesting":          {strings.Repeat("[", 1000) + strings.Repeat("]", 1000), "too deeply"},
	} {
		wantRefusal(t, name, wire.CheckJSON([]byte(c.text)), c.refusal)
	}
}

func TestCheckProto(t *testing.T) {
	nested := func(depth int) proto.Message {
		filter := &folderv1.Filter{}
		for range depth {
			filter = &folderv1.Filter{Kind: &folderv1.Filter_Children{Children: &folderv1.Children{Filter: filter}}}
		}
		return &folderv1.ReadRequest{Filter: filter}
	}
	batch := func(n int, f *folderv1.NewFolder) proto.Message {
		return &folderv1.CreateRequest{Folders: slices.Repeat([]*folderv1.NewFolder{f}, n)}
	}
	for name, c := range map[string]struct {
		message proto.Message
		refusal string
	}{
		"a full batch":       {batch(wire.MaxItems, &folderv1.NewFolder{Name: "a", Tags: make([]string, 64)}), ""},
		"the deepest filter": {nested(wire.MaxFilterDepth), ""},
		"messages in text":   {batch(1, &folderv1.NewFolder{Name: strings.Repeat("\x0a\x00", 1<<20)}), ""},
		"objects":            {batch(300_000, &folderv1.NewFolder{}), "too many"},
		"values":             {batch(1, &folderv1.NewFolder{Tags: make([]string, 1<<20)}), "too many"},
		"nesting":            {nested(1000), "too deeply"},
	} {
		data, err := proto.Marshal(c.message)
		if err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, name, wire.CheckProto(data, c.message.ProtoReflect().Descriptor()), c.refusal)
	}
}

func wantRefusal(t *testing.T, name string, err error, want string) {
	t.Helper()
	if fault.LimitExceeded.Is(err) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}
