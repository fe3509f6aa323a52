package service_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/folderd/folderd/internal/testing/testdb"
	"github.com/folderd/folderd/internal/testing/testserver"
	"github.com/folderd/folderd/server"
)

const webhookSecret = "whsec_c2VjcmV0IG9mIHRoZSB0ZXN0cyBhbG9uZQ=="

type notification struct {
	ID                           string
	Type, Text, Proposal, Reason string
	ReviewURL                    string `json:"review_url"`
}

// receiver is a webhook on loopback. It checks each signature, and then lets answer reply.
func receiver(
	t *testing.T, answer http.HandlerFunc,
) (url string, next func() notification, received chan notification) {
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	wantReason(t, err, allowed)
	received = make(chan notification, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n := notification{ID: r.Header.Get("Webhook-Id")}
		if verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &n) != nil {
			t.Errorf("%s %s is not signed JSON: %s", r.Method, r.URL, body)
		}
		received <- n
		answer(w, r)
	}))
	t.Cleanup(hook.Close)
	return hook.URL + "/hidden-path", func() notification {
		select {
		case n := <-received:
			return n
		case <-time.After(time.Minute):
			t.Error("no notification came")
			return notification{}
		}
	}, received
}

func waiting(t *testing.T, database string) (n int) {
	t.Helper()
	db := testdb.OpenTables(t, database)
	defer db.Close()
	wantReason(t, db.QueryRowContext(t.Context(), "SELECT count(*) FROM notifications").Scan(&n), allowed)
	return n
}

func TestReplicasTellOfEachProposalAndDecisionOnce(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		url, next, received := receiver(t, func(http.ResponseWriter, *http.Request) {})
		silent := testserver.Start(t, server.Config{Database: database})
		admin, agent := silent.Admin(t, "default"), silent.Agent(t, "default", "@everyone", 0)
		const reason = "<!channel> <@U1> <at>x</at> &lt; [ok](https://a.example) www.a.example\n# *now* _or_ `never` :x: ”\u202e. Fine: yes."
		quoted, _ := json.Marshal(reason)
		must(t, agent.Create, `{"draft": "d", "folders": [{"path": "/Secret"}, {"path": "/B"}]}`)
		first := must(t, agent.SubmitDraft, `{"draft": "d", "reason": %s}`, quoted).GetProposal().GetId()
		must(t, agent.SubmitDraft, `{"draft": "d"}`)
		confirm := must(t, admin.GetProposal, `{"proposal": %q, "leave_out": ["/B"]}`, first).GetConfirm()
		for range 2 {
			must(t, admin.Approve, `{"proposal": %q, "confirm": %q, "leave_out": ["/B"], "comment": "not B"}`, first,
				confirm)
		}
		const rejected = 10
		for range rejected {
			must(t, admin.Reject, `{"proposal": %q}`, proposed(t, agent, "Create", `{"folders": [{"path": "/C"}]}`))
		}

		config := server.Config{Database: database, NotifyURL: url, NotifySecret: webhookSecret}
		config.Gateway.PublicURL = "https://folders.example"
		atOnce(2, func(int) { testserver.Start(t, config) })
		got := map[string]notification{}
		for range 2 + 2*rejected {
			n := next()
			got[n.Type+" "+n.Proposal] = n
		}
		for waiting(t, database) > 0 {
			time.Sleep(10 * time.Millisecond)
		}
		equal(t, "different notifications, and further ones", []int{len(got), len(received)}, []int{2 + 2*rejected, 0})

		made, page := got["proposal.created "+first], "https://folders.example/ui/proposals/"+first
		equal(t, "the reason and the page", []string{made.Reason, made.ReviewURL}, []string{reason, page})
		equal(t, "the text", strings.Split(made.Text, "\n"), []string{
			"“＠everyone” asks you to approve a change to the folders of “default”: 2 created.",
			"Reason: “＜!channel＞ ＜＠U1＞ ＜at＞x＜/at＞ ＆lt; ［ok］(https：//a․example) www․a․example " +
				"＃ ＊now＊ ＿or＿ ｀never｀ ：x: ' . Fine: yes.”",
			page,
		})
		equal(t, "the text of the decision", got["proposal.approved "+first].Text,
			"“admin” approved a change to the folders of “default”: 1 created.\nEffects left out: 1.\nComment: “not B”\n"+page)
	})
}

func TestANotificationOutlastsAStalledReceiverARestartAndARefusal(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		var calls atomic.Int32
		url, next, _ := receiver(t, func(w http.ResponseWriter, r *http.Request) {
			switch calls.Add(1) {
			case 1:
				<-r.Context().Done()
			case 2:
				http.Redirect(w, r, "/elsewhere", http.StatusFound)
			}
		})
		log := make(logged, 1000)
		config := server.Config{Database: database, NotifyURL: url, NotifySecret: webhookSecret}
		config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))
		var stalled notification
		t.Run("before the restart", func(t *testing.T) {
			s := testserver.Start(t, config)
			admin := s.Admin(t, "default")
			id := proposed(t, s.Agent(t, "default", "bot", 0), "Create", `{"folders": [{"path": "/A"}]}`)
			stalled = next()
			equal(t, "the page", stalled.ReviewURL, s.URL+"/ui/proposals/"+id)
			approve(t, admin, id)
			equal(t, "calls of the receiver while the write was made", calls.Load(), int32(1))
		})
		testserver.Start(t, config)
		attempts := map[string]int{}
		for range 3 {
			attempts[next().ID]++
		}
		if len(attempts) != 2 || attempts[stalled.ID] == 0 {
			t.Errorf("the attempts after the restart are %v, and the stalled one was %s", attempts, stalled.ID)
		}
		var written strings.Builder
		for len(log) > 0 {
			written.WriteString(<-log)
		}
		lines := written.String()
		if !strings.Contains(lines, "status 302") || strings.Contains(lines, "hidden-path") {
			t.Errorf("the log is %s", lines)
		}
	})
}

func TestTheOutboxIsBoundedWhenNoServerDelivers(t *testing.T) {
	onDatabases(t, func(t *testing.T, database string) {
		var ahead atomic.Int64
		clock := func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
		agent := testserver.Start(t, server.Config{Database: database, Clock: clock}).Agent(t, "default", "bot", 0)
		proposed(t, agent, "Create", `{"folders": [{"path": "/A"}]}`)
		_, err := testdb.OpenTables(t, database).ExecContext(t.Context(),
			`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10005)
			INSERT INTO notifications SELECT tenant, '00' || i, made_at, due_at, 0, '{}' FROM n, notifications`)
		wantReason(t, err, allowed)
		proposed(t, agent, "Create", `{"folders": [{"path": "/B"}]}`)
		equal(t, "notifications after a flood", waiting(t, database), 10_000)
		ahead.Store(int64(8 * 24 * time.Hour))
		proposed(t, agent, "Create", `{"folders": [{"path": "/C"}]}`)
		equal(t, "notifications after 8 days", waiting(t, database), 1)
	})
}

func TestABadWebhookStopsTheStartAndIsNotRepeated(t *testing.T) {
	for _, c := range []struct{ url, secret, want string }{
		{"chat.example/hunter2", "", "--notify-url"},
		{"", webhookSecret, "--notify-url"},
		{"http://127.0.0.1/", "hunter2!", "base64"},
	} {
		_, err := server.Open(t.Context(),
			server.Config{Database: testdb.SQLite(t), NotifyURL: c.url, NotifySecret: c.secret})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v: %v", c, err)
		}
	}
}
