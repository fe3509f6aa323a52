package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/folderd/folderd/internal/textfile"
	"github.com/folderd/folderd/internal/wire"
)

// listener serves a mux, with health checks and metrics, and shuts down in order.
type listener struct {
	HTTP
	mux      *http.ServeMux
	logger   *slog.Logger
	metrics  *prometheus.Registry
	services []string     // those for which gRPC's health service answers
	routes   http.Handler // mux, behind any middleware
	ready    func(context.Context) error
	drain    func() // ends the streams that would never end by themselves
	stopping atomic.Bool
}

func (l *listener) serve(ctx context.Context) error {
	l.mountHealth()
	l.routes = allowOrigins(l.AllowOrigins, l.routes)
	api := l.httpServer(l)
	scheme := "http"
	if l.CertFile != "" || l.KeyFile != "" {
		certificate, err := l.certificate()
		if err != nil {
			return fmt.Errorf("TLS needs a PEM certificate file and its key file: %w", err)
		}
		api.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}}
		scheme = "https"
	}
	failed := make(chan error, 2)
	if l.MetricsListen != "" {
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", promhttp.HandlerFor(l.metrics, promhttp.HandlerOpts{}))
		metrics := l.httpServer(mux)
		defer metrics.Close()
		addr, err := start(metrics, l.MetricsListen, failed)
		if err != nil {
			return err
		}
		l.logger.Info("serving metrics", "url", "http://"+addr+"/metrics")
	}
	defer api.Close()
	addr, err := start(api, cmp.Or(l.Listen, "127.0.0.1:8080"), failed)
	if err != nil {
		return err
	}
	l.logger.Info("listening", "url", scheme+"://"+addr)
	if l.OnListen != nil {
		l.OnListen(scheme + "://" + addr)
	}

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	l.logger.Info("stopping")
	l.stopping.Store(true)
	time.Sleep(l.DrainDelay)
	l.drain()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), wire.CallTimeout)
	defer cancel()
	if err := api.Shutdown(grace); err != nil {
		l.logger.Warn("cutting off the calls that did not end in time")
	}
	return nil
}

func (l *listener) certificate() (tls.Certificate, error) {
	certPEM, certErr := textfile.Read(l.CertFile)
	keyPEM, keyErr := textfile.Read(l.KeyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return tls.Certificate{}, err
	}
	return tls.X509KeyPair(certPEM, keyPEM)
}

func (l *listener) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if l.stopping.Load() || isPastMaxAge(r.Context()) {
		// A load balancer moves only new connections, so have the client make one while this one works.
		// On HTTP/2, net/http sends this header as a GOAWAY frame, and lets open streams finish.
		w.Header().Set("Connection", "close")
	}
	l.routes.ServeHTTP(stallGuard{w, wire.CallTimeout}, r)
}

func (l *listener) httpServer(handler http.Handler) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // gRPC without TLS
	return &http.Server{
		Handler:           handler,
		Protocols:         protocols,
		ConnContext:       withMaxAge(l.MaxConnectionAge),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       wire.CallTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		HTTP2:             &http.HTTP2Config{SendPingTimeout: time.Minute},
		ErrorLog:          slog.NewLogLogger(l.logger.Handler(), slog.LevelWarn),
	}
}

// start serves in the background, and returns the address that it got.
func start(server *http.Server, addr string, failed chan<- error) (string, error) {
	socket, err := net.Listen("tcp", addr)
	if err != nil {
		return "", fmt.Errorf("%w; choose another address, such as 127.0.0.1:8081", err)
	}
	secure := server.TLSConfig != nil
	go func() {
		var err error
		if secure {
			err = server.ServeTLS(socket, "", "")
		} else {
			err = server.Serve(socket)
		}
		if !errors.Is(err, http.ErrServerClosed) {
			failed <- err
		}
	}()
	return socket.Addr().String(), nil
}

func newRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
}
