// On every page: signing out drops the user's drafts, which may hold secrets.
import { countDrafts, dropDrafts, dropExpired, isSignOut } from "./page/shelf.js";

dropExpired();
addEventListener("storage", ({ key }) => isSignOut(key) && dropExpired());

document.addEventListener("submit", (event) => {
  const user = event.target.dataset.signOut;
  if (!user) return;
  const number = countDrafts(user);
  const drafts = number === 1 ? "a job draft that has" : `${number} job drafts that have`;
  const warning = `This browser holds ${drafts} not been run. Sign out, and discard ${number === 1 ? "it" : "them"}?`;
  if (number && !confirm(warning)) event.preventDefault();
  else dropDrafts(user);
});
