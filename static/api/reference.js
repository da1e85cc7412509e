const root = document.getElementById("reference");

SwaggerUIBundle({
  domNode: root,
  url: root.dataset.schema,
  deepLinking: true,
  filter: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null, // or it would send the document to swagger.io
  showMutatedRequest: false, // keeps the CSRF token out of the curl commands that it shows
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = root.dataset.csrf;
    return request;
  },
});
