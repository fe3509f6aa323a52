package server

import (
	"net/http"
	"time"

	"connectrpc.com/connect/v2"
)

// Register adds a method behind the service's interceptors. Call it before Serve.
func (s *Server) Register(method connect.Method) { s.rpc.Register(method) }

var Shorten = shorten

func GuardStalls(w http.ResponseWriter, timeout time.Duration) http.ResponseWriter {
	return stallGuard{w, timeout}
}
