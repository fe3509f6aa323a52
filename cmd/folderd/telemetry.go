package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/folderd/folderd/internal/release"
)

type telemetryFlags struct {
	LogLevel     slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info (the default), warn or error."`
	LogFormat    string     `enum:"auto,text,json" default:"auto" placeholder:"FORMAT" help:"text or json (default: text on a terminal). Logs go to standard error."`
	OTLPEndpoint string     `name:"otlp-endpoint" placeholder:"URL" help:"Send traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318."`
}

// start makes the logger and, if asked, starts tracing. The caller flushes the traces at exit.
func (f telemetryFlags) start(ctx context.Context, c *console, service string) (logger *slog.Logger, flush func(), err error) {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	logger = slog.New(slog.NewJSONHandler(c.err, options))
	if f.LogFormat == "text" || (f.LogFormat == "auto" && c.errIsTerminal) {
		logger = slog.New(slog.NewTextHandler(c.err, options))
	}
	if f.OTLPEndpoint == "" {
		return logger, func() {}, nil
	}

	endpoint, err := url.Parse(f.OTLPEndpoint)
	if err != nil || (endpoint.Scheme != "http" && endpoint.Scheme != "https") || endpoint.Host == "" {
		return nil, nil, fmt.Errorf("--otlp-endpoint must look like http://127.0.0.1:4318, not %q", f.OTLPEndpoint)
	}
	if strings.Trim(endpoint.Path, "/") == "" {
		endpoint.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(endpoint.String()))
	if err != nil {
		return nil, nil, fmt.Errorf("--otlp-endpoint: %w", err)
	}
	// The environment comes last, so that OTEL_SERVICE_NAME wins.
	self, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", release.Version())),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(self))
	warn := func(err error) { logger.Warn("sending traces", "cause", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	otel.SetTracerProvider(provider)
	return logger, func() {
		patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := provider.Shutdown(patience); err != nil {
			warn(err)
		}
	}, nil
}
