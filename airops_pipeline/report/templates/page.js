// A file is read long after it was written, and must say so itself.
const old = document.getElementById("old");
const hours = Math.floor((Date.now() - Date.parse(old.dataset.written)) / 3.6e6);
old.textContent = `This page is old: it was written ${hours < 48 ? `${hours} hours` : `${Math.floor(hours / 24)} days`} ago.`;
old.hidden = hours < {{ old_after_hours }};

for (const map of document.querySelectorAll(".SurfaceMap")) {
  const [total, ...hourly] = JSON.parse(map.querySelector("script").textContent);
  const mostInHour = Math.max(...hourly.map((flights) => Math.max(...flights)));
  const slider = map.querySelector("input");
  const links = map.querySelectorAll(".link");
  const clock = (hour) => `${String(hour).padStart(2, "0")}:00`;
  const show = () => {
    const end = slider.valueAsNumber; // of the hour; 0 for all
    const flights = end ? hourly[end - 1] : total;
    const most = Math.max(end ? mostInHour : Math.max(...total), 1);
    map.querySelector("output").textContent = end ? `${clock(end - 1)} to ${clock(end)}` : "All hours";
    map.querySelector(".most").textContent = `${most.toLocaleString("en")} flights`;
    links.forEach((link, index) => {
      link.style.setProperty("--share", flights[index] / most);
      link.style.display = flights[index] ? "" : "none";
      link.firstChild.textContent = `${link.firstChild.dataset.name}: ${flights[index]} flights`;
    });
  };
  slider.addEventListener("input", show);
  addEventListener("pageshow", show); // after Back, a browser may have restored the slider
}

for (const button of document.querySelectorAll(".enlarge")) {
  const figure = button.closest("figure");
  const viewer = figure.querySelector(".viewer");
  button.addEventListener("click", () => {
    button.textContent = figure.classList.toggle("enlarged") ? "Close" : "Enlarge";
    viewer.scrollTo((viewer.scrollWidth - viewer.clientWidth) / 2, (viewer.scrollHeight - viewer.clientHeight) / 2);
  });
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".enlarged .enlarge")?.click();
});
