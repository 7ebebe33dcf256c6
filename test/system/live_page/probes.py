# SPDX-License-Identifier: BSL-1.0
"""Functions that the tests add to the live page, to read it with."""

PROBES = """
var text = selector => document.querySelector(selector).innerText;
var section = name => [...document.querySelectorAll('section')]
  .find(each => each.querySelector('h2').textContent === name);
var part = (name, selector) => section(name).querySelector(selector).innerText;
var badge = name => part(name, '.state');
var rows = (name, title) => [...[...section(name).querySelectorAll('table')]
  .find(table => table.rows[0].cells[0].textContent === title).rows]
  .slice(1).map(row => [...row.cells].map(cell => cell.textContent));
var isOnScreen = element => {
  const {top, bottom, right} = element.getBoundingClientRect();
  return top >= 0 && bottom <= innerHeight && right <= innerWidth;
};
var hasShading = name => {
  const canvas = section(name).querySelector('canvas');
  const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  return data.some((red, i) => i % 4 === 0 && red > 180 && data[i + 1] < 80 && data[i + 3] < 60);
};
"""
