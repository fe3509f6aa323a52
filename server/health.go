package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	connectv1 "connectrpc.com/connect"
	"connectrpc.com/grpchealth"
)

// mountHealth adds liveness at /healthz, and readiness at /readyz and as gRPC's health service.
func (l *listener) mountHealth() {
	l.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "ok")
	})
	l.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if !l.isReady(r.Context()) {
			http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	l.mux.Handle(grpchealth.NewHandler(l, connectv1.WithReadMaxBytes(maxAnonymousBytes)))
}

// Check implements grpchealth.Checker.
func (l *listener) Check(ctx context.Context, request *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	if request.Service != "" && !slices.Contains(l.services, request.Service) {
		return nil, connectv1.NewError(connectv1.CodeNotFound,
			errors.New("no such service is served here; leave the name empty to ask about the server"))
	}
	if !l.isReady(ctx) {
		return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil
	}
	return &grpchealth.CheckResponse{Status: grpchealth.StatusServing}, nil
}

func (l *listener) isReady(ctx context.Context) bool {
	if l.stopping.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	err := l.ready(ctx)
	if err != nil {
		l.logger.Warn("not ready", "cause", err)
	}
	return err == nil
}
