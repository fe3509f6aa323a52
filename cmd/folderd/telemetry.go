package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/folderd/folderd/internal/release"
	"github.com/folderd/folderd/internal/weburl"
)

type telemetryFlags struct {
	LogLevel           slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info (the default), warn or error."`
	LogFormat          string     `enum:"auto,text,json" default:"auto" placeholder:"FORMAT" help:"text or json (default: text on a terminal). Logs go to standard error."`
	OTLPEndpoint       string     `name:"otlp-endpoint" placeholder:"URL" help:"Send traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318. /v1/traces is added to it."`
	OTLPTracesEndpoint string     `name:"otlp-traces-endpoint" placeholder:"URL" help:"Send traces to exactly this URL, for a collector with a path of its own."`
}

// start makes the logger and, if asked, starts tracing. The caller flushes the traces at exit.
func (f telemetryFlags) start(
	ctx context.Context, c *console, service string,
) (logger *slog.Logger, flush func(), err error) {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	logger = slog.New(slog.NewJSONHandler(c.err, options))
	if f.LogFormat == "text" || (f.LogFormat == "auto" && c.errIsTerminal) {
		logger = slog.New(slog.NewTextHandler(c.err, options))
	}
	tracesURL, err := f.tracesURL()
	if err != nil {
		return nil, nil, err
	}
	if tracesURL == "" {
		return logger, func() {}, nil
	}
	// OpenTelemetry specifies this variable, but its Go SDK leaves it to the program.
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		logger.Info("sending no traces, since OTEL_SDK_DISABLED is true")
		return logger, func() {}, nil
	}

	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(tracesURL))
	if err != nil {
		return nil, nil, fmt.Errorf("--otlp-endpoint: %w", err)
	}
	// The environment comes last, so that OTEL_SERVICE_NAME wins.
	self, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", service),
			attribute.String("service.version", release.Version()),
		),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(self))
	warn := func(err error) { logger.Warn("sending traces", "cause", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	otel.SetTracerProvider(provider)
	return logger, func() {
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err := provider.Shutdown(grace); err != nil {
			warn(err)
		}
	}, nil
}

// tracesURL returns where traces are posted, or "" for nowhere. The two flags work as OpenTelemetry's
// variables of the same names do, except that a base URL may end in /v1/traces already.
func (f telemetryFlags) tracesURL() (string, error) {
	const tracesPath = "/v1/traces"
	flag, given := "--otlp-endpoint", f.OTLPEndpoint
	if f.OTLPTracesEndpoint != "" {
		flag, given = "--otlp-traces-endpoint", f.OTLPTracesEndpoint
	}
	if given == "" {
		return "", nil
	}
	endpoint, ok := weburl.Parse(given)
	if !ok {
		return "", fmt.Errorf("%s must look like http://127.0.0.1:4318, not %q", flag, given)
	}
	if f.OTLPTracesEndpoint == "" {
		endpoint.Path = strings.TrimSuffix(strings.TrimRight(endpoint.Path, "/"), tracesPath) + tracesPath
	}
	return endpoint.String(), nil
}
