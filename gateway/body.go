package gateway

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/folderd/folderd/gateway/internal/message"
	"github.com/folderd/folderd/internal/fault"
	"github.com/folderd/folderd/internal/wire"
)

// readBody returns a body that is safe to decode, or else the HTTP status and the reason to refuse it.
func readBody(w http.ResponseWriter, r *http.Request) (none message.Envelope, status int, _ error) {
	// Without this, a body that trickles in would hold its connection for ever.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(wire.CallTimeout))
	reader := http.MaxBytesReader(w, r.Body, wire.MaxRequestBytes)
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip":
		inflated, err := gzip.NewReader(reader)
		if err != nil {
			return none, http.StatusBadRequest, fault.InvalidPayload.
				Errorf("the body is not gzip, though Content-Encoding says so").
				WithRepair("compress it, or leave the header out")
		}
		reader = http.MaxBytesReader(w, inflated, wire.MaxRequestBytes)
	default:
		w.Header().Set("Accept-Encoding", "gzip")
		return none, http.StatusUnsupportedMediaType, fault.InvalidPayload.
			Errorf("the Content-Encoding %s is not supported", fault.Quote(encoding)).
			WithRepair("use gzip, or none")
	}
	body, err := io.ReadAll(reader)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return none, http.StatusRequestEntityTooLarge, errTooLarge()
	}
	if err != nil {
		return none, http.StatusBadRequest, fault.InvalidPayload.Errorf("the request's body was cut short or damaged").
			WithRepair("send it again")
	}
	if err := wire.CheckJSON(body); err != nil {
		return none, http.StatusRequestEntityTooLarge, err
	}
	envelope, err := message.Open(body)
	return envelope, http.StatusBadRequest, err
}
