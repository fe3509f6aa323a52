package directustest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"testing"
)

// Mirror returns a Directus that gives the real one's answers. It also sends each request to a new
// stand-in, and fails the test if the stand-in answers otherwise. The real one must be empty.
func Mirror(t testing.TB, genuine Directus, limitMax int) Directus {
	standIn := StandIn(t, limitMax)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, _ := io.ReadAll(r.Body) // Both get the same body, whole or not.
		r.Header.Del("Accept-Encoding")
		status, answer, err := exchange(r.Method, genuine.URL+r.RequestURI, r.Header, content)
		standInStatus, standInAnswer, standInErr := status, answer, err
		// The stand-in has none of a real project's configuration, and no clock.
		if !unmirrored.MatchString(r.RequestURI) {
			standInStatus, standInAnswer, standInErr = exchange(r.Method, standIn.URL+r.RequestURI, r.Header, content)
		}
		if err != nil || standInErr != nil {
			t.Errorf("%s %s: %v from Directus, and %v from the stand-in", r.Method, r.RequestURI, err, standInErr)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		if status != standInStatus || !bytes.Equal(answer, standInAnswer) &&
			!covers(decode(answer), decode(standInAnswer), r.Method == http.MethodGet) {
			t.Errorf("%s %s %.500s\nDirectus: %d %.1000s\nstand-in: %d %.1000s", r.Method, r.RequestURI, content,
				status, answer, standInStatus, standInAnswer)
		}
		w.WriteHeader(status)
		_, _ = w.Write(answer)
	}))
	t.Cleanup(server.Close)
	return Directus{T: t, URL: server.URL}
}

var unmirrored = regexp.MustCompile(
	`^/(relations|permissions|fields|presets|flows|operations|panels|items)|modified_on`)

func decode(answer []byte) (value any) {
	if json.Unmarshal(answer, &value) != nil {
		return string(answer)
	}
	return value
}

// covers reports whether two answers are the same, but for fields that the stand-in leaves out.
func covers(genuine, standIn any, inOrder bool) bool {
	switch standIn := standIn.(type) {
	case Object:
		genuine, ok := genuine.(Object)
		for key, value := range standIn {
			other, present := genuine[key]
			ok = ok && present && covers(other, value, inOrder)
		}
		return ok
	case []any:
		genuine, ok := genuine.([]any)
		if !ok || len(genuine) != len(standIn) {
			return false
		}
		for i, value := range standIn {
			candidates := genuine
			if inOrder {
				candidates = genuine[i : i+1]
			}
			ok = ok && slices.ContainsFunc(candidates, func(other any) bool { return covers(other, value, inOrder) })
		}
		return ok
	}
	return genuine == standIn
}
