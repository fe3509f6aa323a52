package directussync

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const (
	directusTimeout = 2 * time.Minute
	// busyRetries is how often a request is sent again after Directus's rate or pressure limiter turned it away.
	busyRetries = 10
)

// directus calls the REST API of one Directus.
type directus struct {
	baseURL, token string
	http           *http.Client
	// batchSize is how many items one write may name.
	batchSize int
}

// object is a JSON object in a request.
type object = map[string]any

func newDirectus(baseURL string) *directus {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	// Directus closes a connection after five idle seconds, and a write that is sent just then would fail.
	transport.IdleConnTimeout = 2 * time.Second
	return &directus{baseURL: strings.TrimRight(baseURL, "/"), http: &http.Client{
		Transport: transport,
		Timeout:   directusTimeout,
		// Following a redirect would turn a write into a read that looks like a success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (d *directus) useToken(source func() (string, error)) error {
	token, err := source()
	if err != nil {
		return err
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return errors.New("the Directus token is empty, or holds something other than a token; " +
			"give an admin's static token, as plain text on one line")
	}
	d.token = token
	return nil
}

// get reads from Directus. It asks for an export, since Directus never caches one, and an answer
// from its cache would look like an editor taking back the sync's last writes.
func (d *directus) get(ctx context.Context, path string, query url.Values, reply any) error {
	return d.call(ctx, http.MethodGet, path+"?export=json&"+query.Encode(), nil, reply)
}

// call sends one request, and decodes the answer into reply unless that is nil.
func (d *directus) call(ctx context.Context, method, target string, body, reply any) error {
	path, _, _ := strings.Cut(target, "?")
	what := method + " " + path
	for attempt := 0; ; attempt++ {
		a, err := d.send(ctx, method, target, body)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			return fmt.Errorf("no answer from Directus to %s (%s); check --directus-url, and that Directus is running",
				what, d.redact(err.Error()))
		case a.isBusy() && attempt < busyRetries:
			seconds, _ := strconv.Atoi(a.header.Get("Retry-After"))
			if err := sleep(ctx, time.Duration(min(max(seconds, 1), 60))*time.Second); err != nil {
				return err
			}
		case a.status >= http.StatusMultipleChoices:
			return d.refusal(what, a)
		case reply != nil && (json.Unmarshal(a.body, reply) != nil || string(bytes.TrimSpace(a.body)) == "null"):
			return fmt.Errorf("the answer to %s is not what Directus sends; "+
				"--directus-url must be its base address, without /admin", what)
		default:
			return nil
		}
	}
}

// An answer is a response that has been read whole.
type answer struct {
	status int
	header http.Header
	body   []byte
}

// isBusy reports whether one of Directus's limiters has turned a request away before it ran.
func (a answer) isBusy() bool {
	return a.status == http.StatusTooManyRequests ||
		a.status == http.StatusServiceUnavailable && bytes.Contains(a.body, []byte("Under pressure"))
}

func (d *directus) send(ctx context.Context, method, target string, body any) (answer, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return answer{}, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, d.baseURL+target, &content)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Authorization", "Bearer "+d.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "folderd-sync")
	response, err := d.http.Do(request)
	if err != nil {
		return answer{}, errors.Unwrap(err) // without the URL, whose query can be very long
	}
	defer response.Body.Close()
	a := answer{status: response.StatusCode, header: response.Header}
	a.body, err = io.ReadAll(response.Body)
	return a, err
}

// generalCodes are those of the errors that say nothing about what a request asks for.
var generalCodes = []string{
	"INVALID_CREDENTIALS", "INVALID_TOKEN", "TOKEN_EXPIRED", "USER_SUSPENDED",
	"ROUTE_NOT_FOUND", "REQUESTS_EXCEEDED", "SERVICE_UNAVAILABLE",
}

// refusal turns an answer that is not a success into an error.
func (d *directus) refusal(what string, a answer) error {
	var body struct {
		Errors []struct {
			Message    string
			Extensions struct{ Code string }
		}
	}
	code, message := "", http.StatusText(a.status)
	if json.Unmarshal(a.body, &body) == nil && len(body.Errors) > 0 {
		code, message = body.Errors[0].Extensions.Code, body.Errors[0].Message
	}
	problem := fmt.Sprintf("Directus answered %s with %d (%.300s)", what, a.status, d.redact(message))
	switch {
	case code == "INVALID_FOREIGN_KEY" || code == "RECORD_NOT_UNIQUE":
		return fmt.Errorf("%w: %s", errStale, problem)
	case code != "" && !slices.Contains(generalCodes, code): // A flow can refuse with any status.
	case a.status == http.StatusUnauthorized:
		return fmt.Errorf("%s; check the Directus token, which must be an admin's static token", problem)
	case a.status == http.StatusNotFound:
		return fmt.Errorf("%s; --directus-url must be the base address of Directus 11 or later", problem)
	case a.status < http.StatusBadRequest:
		return fmt.Errorf("%s; give --directus-url the address to which it redirects, %.300s",
			problem, d.redact(a.header.Get("Location")))
	case a.status == http.StatusTooManyRequests, a.status > http.StatusInternalServerError:
		return errors.New(problem)
	}
	return &rejection{problem: problem, tooMany: strings.Contains(message, "max batch mutation limit")}
}

// A rejection says that Directus is there, but will not do what a request asks. A flow can cause one.
type rejection struct {
	problem string
	// tooMany says that the request named more items than MAX_BATCH_MUTATION allows.
	tooMany bool
}

func (e *rejection) Error() string { return e.problem }

// redact takes the token out of text that came from elsewhere. A proxy's error may quote the request.
func (d *directus) redact(text string) string { return strings.ReplaceAll(text, d.token, "***") }
