package service

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/folderd/folderd/store"
)

// The transaction that makes or decides a proposal puts a notification into the store's outbox. Each server
// that has a webhook takes them from there, so no write waits for a receiver, and none is lost in a crash.
const (
	// outboxPoll is how often a server looks into the outbox. It is also the pause after a failed delivery.
	outboxPoll      = time.Second
	deliveryTimeout = 15 * time.Second
	// deliveryLease is how long other servers leave a notification to the one that has begun to deliver it.
	deliveryLease = 2 * deliveryTimeout
	// longestRetryPause ends the doubling of the pauses between the attempts at one notification.
	longestRetryPause = 5 * time.Minute
)

// A webhook receives notifications.
type webhook struct {
	// url is a secret, as a chat's is, so no error or log has it.
	url string
	// signer is nil if there is no secret.
	signer *standardwebhooks.Webhook
	client http.Client
}

// newWebhook returns nil if there is neither an address nor a secret.
func newWebhook(address, secret string) (*webhook, error) {
	if address == "" && secret == "" {
		return nil, nil
	}
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, errors.New("notifications need a URL (--notify-url) " +
			"that looks like https://chat.example.com/hooks/1")
	}
	w := &webhook{url: address}
	// A redirected POST would arrive without its body, and count as delivered.
	w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if secret != "" {
		if w.signer, err = standardwebhooks.NewWebhook(secret); err != nil {
			return nil, errors.New("the secret for notifications (--notify-secret) must be base64, " +
				"with or without whsec_ before it; make one with: openssl rand -base64 32")
		}
	}
	return w, nil
}

// post sends a JSON body. The id is the same in each attempt, so that a receiver can tell a repeat.
func (w *webhook) post(ctx context.Context, id string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	now := time.Now()
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if w.signer != nil {
		signature, err := w.signer.Sign(id, now, body)
		if err != nil {
			return err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	response, err := w.client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the webhook answered with the status %d", response.StatusCode)
	}
	return nil
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// Notify delivers the notifications of all tenants until ctx ends. Without a webhook it returns at once.
// Call it after SetListenURL.
func (s *Service) Notify(ctx context.Context) {
	if s.webhook == nil {
		return
	}
	if s.baseURL.Load() == "" {
		s.config.Logger.Warn("notifications will have no review_url, since the address of the pages is unknown; " +
			"if they are served, set --public-url")
	}
	for ctx.Err() == nil {
		found, err := s.deliverNext(ctx)
		s.warnOfFailure(ctx, "deliver a notification", err)
		if !found || err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(outboxPoll):
			}
		}
	}
}

// deliverNext makes one attempt at the notification that has waited longest, and reports whether one was due.
func (s *Service) deliverNext(ctx context.Context) (found bool, err error) {
	n, err := s.store.NextNotification(ctx, s.now().UnixMicro())
	if n == nil || err != nil {
		return false, err
	}
	body, err := s.notificationBody(ctx, n)
	if err != nil {
		return true, err
	}
	n.Attempts++
	n.DueAt = s.now().Add(deliveryLease).UnixMicro()
	if ours, err := s.store.RescheduleNotification(ctx, n, n.Attempts-1); !ours || err != nil {
		return true, err
	}
	failure := s.webhook.post(ctx, n.ID, body)

	// A server that is stopping still has a moment to record how the attempt went.
	recording, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancel) })()
	if failure == nil {
		return true, s.store.RemoveNotification(recording, n)
	}
	n.DueAt = s.now().Add(retryPause(n.Attempts)).UnixMicro()
	_, err = s.store.RescheduleNotification(recording, n, n.Attempts)
	return true, errors.Join(failure, err)
}

func retryPause(attempts int64) time.Duration {
	const mostDoublings = 20
	return min(outboxPoll<<min(attempts-1, mostDoublings), longestRetryPause)
}

func (s *Service) notificationBody(ctx context.Context, n *store.Notification) ([]byte, error) {
	p := &n.Proposal
	actor := cmp.Or(p.Detail.DecidedBy, p.MadeBy)
	people, err := s.store.People(ctx, n.Tenant, []string{actor})
	if err != nil {
		return nil, err
	}
	if len(people) > 0 {
		actor = people[0].Name
	}
	// The link is never built from the host that the author called, which the author could choose.
	return json.Marshal(newsOf(n, actor, s.reviewURL(&caller{}, p.ID)))
}
