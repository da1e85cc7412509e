const root = document.getElementById("reference");

// Swagger UI has dark colours of its own, under a class.
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const followTheme = () => {
  const { classList, dataset } = document.documentElement;
  classList.toggle("dark-mode", dataset.theme ? dataset.theme === "dark" : prefersDark.matches);
};
prefersDark.addEventListener("change", followTheme);
followTheme();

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
    if (request.body instanceof FormData) {
      // A part that was left blank is not given at all.
      for (const [name, value] of [...request.body]) if (value === "") request.body.delete(name);
    }
    return request;
  },
});
